"""One file a model, plus the preprocessing that graph models share."""

from embedlab.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "APPNP": "gnn.appnp",
        "BagClassifier": "text.embedding_bag",
        "EASE": "recommend.ease",
        "GAT": "gnn.gat",
        "GCN": "gnn.gcn",
        "GCNII": "gnn.gcnii",
        "GNN": "gnn.gnn",
        "GRAND": "gnn.grand",
        "GraphFilter": "recommend.graph_filter",
        "HeteroLink": "recommend.hetero_link",
        "LabelPropagation": "gnn.label_propagation",
        "LightGCN": "recommend.lightgcn",
        "LinearGCN": "gnn.linear_gcn",
        "LinkHeuristic": "gnn.heuristic",
        "Popularity": "recommend.popularity",
        "PygNode2Vec": "walks.node2vec_pyg",
        "SGC": "gnn.sgc",
        "SageLink": "recommend.sage_link",
        "SkipGram": "walks.skipgram",
        "Word2Vec": "text.word2vec",
    },
)
