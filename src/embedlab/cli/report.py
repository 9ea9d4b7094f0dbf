"""Write one HTML page, and figures for a paper, into the folder of a run or a study:

embedlab report RUN --highlight "computer vision"
"""

import argparse

import embedlab


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("folder", metavar="RUN", help="the folder of a run, a sweep, a search or a table")
    option(
        "--highlight", action="extend", nargs="+", default=[], metavar="NAME", help="label these"
    )
    option("--tsne-3d", action="store_true", help="add the slow 3D t-SNE view")
    option("--format", choices=("png", "svg", "pdf"), default="png", help="of the figures")
    option("--trust", action="store_true", help="build a model from any package")


def run(options: argparse.Namespace) -> None:
    page = embedlab.write_report(
        options.folder, options.highlight, options.tsne_3d, options.format, options.trust
    )
    print(f"Wrote {page}")
