# @package _global_
# DeepWalk is node2vec at p = q = 1, which is also where the authors' code starts.
defaults: [deepwalk, _self_]
