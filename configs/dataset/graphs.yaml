defaults: [parts/table@_here_, _self_]
_target_: embedlab.datasets.OwnGraphs
path: null # a table of graph, source, target, and any edge features
labels: null # a table of graph, label and optionally split
features: null # a table of graph, node, and the node's features
directed: false

# Below, a setting that is null is detected from the files.
columns: { graph: null, source: null, target: null, node: null, label: null, split: null }
unlabelled: null # label values that mean "no label", such as -1 or [NA,unknown]
labels_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
features_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
