# @package _global_
# Set model.p and model.q. Their default is 1, as in the authors' code, which makes this DeepWalk.
defaults: [deepwalk, _self_]
