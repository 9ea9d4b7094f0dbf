_target_: embedlab.datasets.Shchur
name: cs
