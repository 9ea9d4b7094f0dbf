defaults: [parts/table@_here_, _self_]
_target_: embedlab.datasets.Edges
path: null # an edge table, or one of the graph formats in docs/data.md
labels: null # a table of node, label and optionally split
features: null # a table with one row per node; or one of node, feature, value; or a .npy file
mmap: null # true: leave a .npy file of features on disk, and read only the rows in use
text: auto # which feature columns hold free text; auto: any with sentences; also names, none
directed: false
multilabel: false # true: a node may have several rows in the label table

# Below, a setting that is null is detected from the files.
columns: # for each: a column's heading, its position counted from 1, or `none`
  source: null
  target: null
  weight: null
  node: null
  label: null
  split: null
unlabelled: null # label values that mean "no label", such as -1 or [NA,unknown]
feature_layout: null # dense: one row per node; sparse: rows of node, feature, value
labels_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
features_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
