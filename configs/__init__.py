"""The Hydra configs, installed as the package `embedlab_configs`."""
