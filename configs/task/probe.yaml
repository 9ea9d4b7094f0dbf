defaults: [classify, _self_]
_target_: embedlab.tasks.probe.Probe
