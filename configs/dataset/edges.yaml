defaults: [parts/table@_here_, _self_]
_target_: embedlab.datasets.Edges
path: null # an edge table, or one of the graph formats in docs/data.md
labels: null # a table of node, label and optionally split
features: null # a table with a row a node, or rows of node, feature, value, or a .npy file
mmap: null # true: leave a .npy file of features on disk, and read only the rows in use
text: auto # the feature columns that are text, or names, or none; auto: any that holds sentences
directed: false
multilabel: false # true: a node may have several rows in the label table

# Everything below is worked out from the files when null.
columns: # a header's name, a position counted from 1, or `none`
  source: null
  target: null
  weight: null
  node: null
  label: null
  split: null
unlabelled: null # the labels that mean none, such as -1 or [NA,unknown]
feature_layout: null # dense or sparse
labels_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
features_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
