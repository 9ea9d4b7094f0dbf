defaults: [link, _self_]
_target_: embedlab.tasks.recommend.Rating
