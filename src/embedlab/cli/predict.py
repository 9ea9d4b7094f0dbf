"""Give the class and its probability for each named node, or for every node:

embedlab predict RUN 1358 42
"""

import argparse
from pathlib import Path

import embedlab
from embedlab.cli.answers import print_answers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("inputs", nargs="*", metavar="NODE", help="a node's name")
    parser.add_argument("--file", type=Path, help="read the inputs from a file, one a line")
    parser.add_argument("--top", type=int, metavar="K", help="the K best answers for each input")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def run(options: argparse.Namespace) -> None:
    result = embedlab.load(options.run)
    inputs = options.inputs or None
    if options.file:
        from embedlab.datasets.text_files import read_text

        lines = read_text(options.file).split("\n")
        inputs = [*options.inputs, *(line for line in lines if line.strip())]
    print_answers(result.predictions(inputs, options.top), options.json)
