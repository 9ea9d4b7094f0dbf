defaults: [parts/table@_here_, _self_]
_target_: embedlab.datasets.OwnTexts
path: null # a table, JSON Lines, a folder, or a text on each line, with or without labels
labels: null # a file with one label per line, if path has one text per line
label_first: null # true: each line is a label, a space and a text; null: as the file shows
label_separator: null # such as "|", if a cell can hold several labels
val: null # the validation and the test texts, in any of these forms
val_labels: null
test: null
test_labels: null
unlabelled: null # the labels that mean none, such as -1 or [NA,unknown]
columns: { text: null, label: null, split: null }
