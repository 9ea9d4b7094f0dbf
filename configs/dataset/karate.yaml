_target_: embedlab.datasets.builtin.Karate
