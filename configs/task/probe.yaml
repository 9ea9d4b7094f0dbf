defaults: [parts/common@_here_, _self_]
_target_: embedlab.tasks.Probe
name: probe
check_labels: true # refuse labels that look like measurements
