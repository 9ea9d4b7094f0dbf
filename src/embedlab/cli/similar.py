"""List the nearest neighbours of a name, by the cosine of their vectors:

embedlab similar RUN "computer vision"
embedlab similar RUN "the matrix"

Case, accents, punctuation and word order do not matter, as long as only one name fits.
"""

import argparse

import embedlab
from embedlab.cli.answers import add_query_arguments, print_answers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_arguments(parser)
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.set_defaults(top=10)


def run(options: argparse.Namespace) -> None:
    result = embedlab.load(options.run)
    for name in options.names:
        print_answers(result.similar(name, options.top), options.json)
