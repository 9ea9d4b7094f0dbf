# @package _global_
# PyG's tutorial on heterogeneous link prediction.
defaults:
  - override /model: sage_link
