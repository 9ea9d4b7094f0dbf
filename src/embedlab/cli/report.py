"""Write one HTML page, and figures for a paper, of a run or a study, or compare runs:

embedlab report RUN --highlight "computer vision"
embedlab report RUN1 RUN2 RUN3 --out comparison
"""

import argparse

import embedlab


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("folders", nargs="+", metavar="RUN", help="a run, sweep, search or table; or runs")
    option("--out", metavar="FOLDER", help="default: RUN, and for a comparison a new folder")
    option(
        "--highlight",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="ring and label these",
    )
    option("--tsne-3d", action="store_true", help="add the slow 3D t-SNE view")
    option("--format", choices=("png", "svg", "pdf"), default="png", help="of the figure files")
    option("--trust", action="store_true", help="build a model from any package")


def run(options: argparse.Namespace) -> None:
    page = embedlab.write_report(
        options.folders,
        options.highlight,
        options.tsne_3d,
        options.format,
        options.trust,
        options.out,
    )
    print(f"Wrote {page}")
