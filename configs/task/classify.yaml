defaults: [parts/common@_here_, _self_]
_target_: embedlab.tasks.Classify
name: classify
check_labels: true # refuse labels that look like measurements
inductive: false # true: hide the held-out nodes, and their edges, from training
