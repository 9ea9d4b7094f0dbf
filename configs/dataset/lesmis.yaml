_target_: embedlab.datasets.builtin.LesMiserables
