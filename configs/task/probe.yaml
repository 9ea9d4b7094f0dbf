# Scores vectors that were learned without labels, by a logistic regression on top of them.
defaults: [parts/common@_here_, _self_]
_target_: embedlab.tasks.Probe
name: probe
check_labels: true # stop if the labels look like numbers to regress, and not like classes
