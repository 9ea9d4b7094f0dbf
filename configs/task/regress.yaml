defaults: [parts/common@_here_, _self_]
_target_: embedlab.tasks.Regress
name: regress
inductive: false # true: hide the held-out nodes, and their edges, from training
