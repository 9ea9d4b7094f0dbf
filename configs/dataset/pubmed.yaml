_target_: embedlab.datasets.planetoid.Planetoid
name: pubmed
