_target_: embedlab.datasets.builtin.Phrases
