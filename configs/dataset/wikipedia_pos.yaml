_target_: embedlab.datasets.published.Published
name: wikipedia_pos
