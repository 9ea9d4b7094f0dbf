# dataset=tu dataset.name=PROTEINS
_target_: embedlab.datasets.TU
name: null # any of TUDataset's collections
path: null # a folder or zip archive in their layout, instead of a download
attributes: true # false: only the nodes' and edges' labels are features, as is PyG's default
