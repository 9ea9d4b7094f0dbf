"""List the nearest neighbours of a name, by the cosine of their vectors:

embedlab similar RUN "computer vision"
"""

import argparse

import embedlab
from embedlab.cli.answers import print_answers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--top", type=int, default=10, metavar="K", help="how many (default: 10)")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def run(options: argparse.Namespace) -> None:
    result = embedlab.load(options.run)
    for name in options.names:
        print_answers(result.similar(name, options.top), options.json)
