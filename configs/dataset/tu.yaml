# dataset=tu dataset.name=PROTEINS
_target_: embedlab.datasets.TU
name: null # any TUDataset, such as PROTEINS
path: null # a folder or zip archive in their layout, instead of a download
attributes: true # false: use only the node and edge labels as features, as PyG does by default
