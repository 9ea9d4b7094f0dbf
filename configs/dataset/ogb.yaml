# dataset=ogb dataset.name=ogbg-molhiv
_target_: embedlab.datasets.OGB
name: null # one of OGB's node or graph datasets
path: null # a folder or zip archive in their layout, instead of a download
directed: false
