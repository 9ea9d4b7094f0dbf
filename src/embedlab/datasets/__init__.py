"""From files to graphs, with names kept."""

from embedlab.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "CheckIns": "checkins",
        "Edges": "edges",
        "Generated": "generated",
        "HeartCiteseer": "heart",
        "Heterophilous": "node_benchmarks",
        "Imdb": "imdb",
        "InMemory": "pyg",
        "Karate": "builtin",
        "LesMiserables": "builtin",
        "MovieLens": "movielens",
        "OGB": "ogb",
        "OwnGraphs": "graph_tables",
        "OwnRatings": "ratings",
        "OwnTexts": "texts",
        "Phrases": "builtin",
        "Planetoid": "planetoid",
        "Published": "published",
        "PygDataset": "pyg",
        "Seealsology": "seealsology",
        "Shchur": "node_benchmarks",
        "SouthernWomen": "builtin",
        "TU": "tu",
    },
)
