# Chosen for you by embedlab.train(..., data=Data(...)).
_target_: embedlab.datasets.pyg.InMemory
directed: false
