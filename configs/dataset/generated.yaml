# A random graph with communities, of any size.
_target_: embedlab.datasets.Generated
nodes: 10000
edges: 100000
classes: 10
inside: 0.6 # the share of edges that are drawn within a class
width: 0 # the number of features per node
