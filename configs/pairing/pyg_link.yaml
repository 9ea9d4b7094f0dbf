# @package _global_
defaults: [gcn_link]
