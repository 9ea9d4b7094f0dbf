defaults: [parts/common@_here_, _self_]
_target_: embedlab.tasks.Classify
name: classify
check_labels: true # stop if the labels look like numbers to regress, and not like classes
inductive: false # true: hide the held-out nodes, and their edges, from training
