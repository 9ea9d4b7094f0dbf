"""Ask a run about nodes, users or texts:

embedlab predict RUN 1358 42                   each node's class; with no name, every node's
embedlab predict RUN 42 --top 10               a user's best unseen items, or a node's missing links
embedlab predict RUN --pairs pairs.csv         the scores of given pairs
embedlab predict RUN 42 --items "Heat (1995)"  the scores of given items
embedlab predict RUN --liked "Heat (1995)"     items for a new user
embedlab predict RUN 42 --explain              with the user's items that counted most for each
embedlab predict RUN "a fine film" --explain   a text's class
embedlab predict RUN 1358 --explain            a node's class, and what it rests on
embedlab predict RUN --edges new.csv --features new_nodes.csv    the nodes of another graph
embedlab predict RUN --file new.csv            an answer for each row of a table, or each line
"""

import argparse
from itertools import chain
from pathlib import Path

import embedlab
from embedlab.cli.answers import add_query_arguments, print_answers
from embedlab.errors import UserError, explaining_a_full_gpu


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_arguments(parser)
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="a node, a graph, a user or a text"
    )
    parser.add_argument("--file", type=Path, help="a table, or an input a line; - is stdin")
    parser.add_argument("--column", help="that table's column; none reads whole lines")
    parser.add_argument("--encoding", help="of that file; default: detected from its start")
    parser.add_argument("--items", nargs="+", metavar="ITEM", help="score these titles or ids")
    parser.add_argument("--liked", nargs="+", metavar="ITEM", help="what a new user likes")
    parser.add_argument(
        "--pairs", type=Path, help="score a table of two nodes, or a user and an item"
    )
    parser.add_argument(
        "--explain", action="store_true", help="show what mattered most to an answer"
    )
    parser.add_argument("--edges", type=Path, help="answer for this graph, and not the run's own")
    parser.add_argument("--features", type=Path, help="the features of that graph's nodes")
    parser.add_argument("--device", default="cpu", help="cpu (default), auto, cuda or cuda:N")
    parser.add_argument("--trust", action="store_true", help="build a model from any package")


def run(options: argparse.Namespace) -> None:
    result = embedlab.load(options.run, options.trust, options.device)
    if tables := {name: path for name in ("edges", "features") if (path := getattr(options, name))}:
        result = result.on(tables)
    extras = {
        name: value
        for name in ("items", "liked", "pairs", "explain")
        if (value := getattr(options, name))
    }
    kind = result.record["kind"]
    result.require_options(extras, "--")
    if options.column and not options.file:
        raise UserError("--column goes with --file.")
    if options.pairs and kind == "graph":
        from embedlab.datasets.pair_tables import read_node_pairs

        names, ends, _ = read_node_pairs(options.pairs, result.has, options.encoding)
        extras["pairs"] = ((names[u], names[v]) for u, v in ends.reshape(-1, 2).tolist())
    elif options.pairs:
        from embedlab.datasets.query_files import read_pairs

        extras["pairs"] = read_pairs(options.pairs, options.encoding)
    inputs = options.inputs or None
    if options.file:
        from embedlab.datasets.query_files import read_inputs

        trained_on = result.config["dataset"].get("columns", {})
        cells = read_inputs(options.file, options.encoding, kind, options.column, trained_on)
        # An empty line is no name, but it is a text, whose answer keeps the others in line.
        inputs = chain(options.inputs, cells if kind == "texts" else filter(str.strip, cells))
    with explaining_a_full_gpu("Try --device cpu."):
        print_answers(result.predictions(inputs, options.top, **extras), options.json)
