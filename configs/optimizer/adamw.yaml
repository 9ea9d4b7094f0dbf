defaults: [adam, _self_]
decoupled: true
