defaults: [parts/common@_here_, _self_]
_target_: embedlab.tasks.Link
name: link
keep_connected: false # true: never hold out an edge whose removal splits the graph, as in node2vec
min_rating: auto # the lowest rating that counts as a like; auto: mid-scale; null: all count
