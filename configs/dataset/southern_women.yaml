_target_: embedlab.datasets.builtin.SouthernWomen
