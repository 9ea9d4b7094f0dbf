"""What people call their columns. Within each role, an earlier heading wins over a later one."""

import re


def heading(text: str) -> str:
    """'Node ID', 'node_id', 'nodeId' and RecBole's 'node_id:token' are all 'nodeid'."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", text.casefold())


def spellings(*nouns: str) -> tuple[str, ...]:
    """'song' may be headed 'song_id', 'song', 'song_name' and so on."""
    endings = "id", "", "idx", "index", "no", "key", "code", "uuid", "name"
    return tuple(noun + ending for noun in nouns for ending in endings)


SOURCE = (
    *("source", "src", "from", "fromnodeid", "sourceid", "node1", "id1", "start", "citing"),
    *("sourcenode", "fromnode", "fromid", "srcid", "head"),
)
TARGET = (
    *("target", "dst", "to", "tonodeid", "targetid", "node2", "id2", "end", "cited", "dest"),
    *("targetnode", "tonode", "toid", "dstid", "tail"),
)
WEIGHT = ("weight", "weights", "edgeweight", "value", "strength", "count")

NODE = ("node", "nodeid", "id", "name", "nodename", "vertex", "paperid", "userid", "user")
GRAPH = spellings("graph", "molecule", "mol", "network", "sample")
LABEL = ("label", "class", "target", "category", "y", "group", "community", "classlabel", "labels")
SPLIT = ("split", "set", "partition", "subset")
FEATURE = ("featureid", "feature", "featurename", "attribute", "word", "term")
VALUE = ("value", "weight", "count")

USER = (
    *("userid", "user", "customerid", "customer", "uid", "memberid", "visitorid", "source"),
    *spellings("user", "customer", "reviewer", "member", "visitor", "listener", "buyer"),
)
ITEM = (
    *("itemid", "item", "movieid", "movie", "productid", "product", "bookid", "isbn", "target"),
    *("asin", "parentasin", "sku", "stockcode", *spellings("item", "movie", "product")),
)
# A table may have several of these, as songs have artists, so each counts only where it is alone,
# and is one of the first two columns.
USER_KINDS = ("client", "account", "session", "reader", "player", "student", "person")
ITEM_KINDS = (
    *("song", "track", "album", "artist", "film", "video", "anime", "book", "game", "article"),
    *("business", "place", "venue", "recipe", "course"),
)
RATING = ("rating", "stars", "score", "rate", "bookrating", "ratings", "overall", "userrating")
COUNT = (
    *("plays", "playcount", "listens", "listencount", "clicks", "clickcount", "views", "viewcount"),
    *("visits", "purchases", "quantity", "qty", "count", "counts", "frequency", "freq", "weight"),
    *("playtime", "hours"),
)
TIME = (
    *("timestamp", "time", "date", "datetime", "ts", "createdat"),
    *("unixreviewtime", "reviewtime", "ratedat", "eventtime", "invoicedate"),
)
TITLE = ("title", "name", "movietitle", "productname", "booktitle")
GENRES = ("genres", "genre", "categories", "category", "tags")

TEXT = ("text", "review", "sentence", "content", "comment", "body", "message", "tweet", "document")
CLASS = (*LABEL, "sentiment", "polarity", "topic", "intent", "rating", "stars")


def names_a_count(title: str) -> bool:
    """True of 'plays' and 'n_clicks', and not of 'discount' or 'reviews'."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", title)
    return any(heading(word) in COUNT for word in (title, *words))
