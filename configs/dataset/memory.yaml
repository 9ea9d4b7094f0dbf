# Chosen for you by embedlab.train(..., data=Data(...)).
_target_: embedlab.datasets.InMemory
directed: false
target: null # for a HeteroData, the edge type to predict: rates, or [user,rates,movie]
