"""Write a web page and figures for a run or a study, or compare several runs:

embedlab report RUN --highlight "computer vision"
embedlab report RUN1 RUN2 RUN3 --out comparison
"""

import argparse

import embedlab


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("folders", nargs="+", metavar="RUN", help="the folder of a run or a study")
    option("--out", metavar="FOLDER", help="where to write; default: RUN, or a new folder")
    option(
        "--highlight",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="mark these on the map",
    )
    option("--tsne-3d", action="store_true", help="add the slow 3D t-SNE view")
    option("--format", choices=("png", "svg", "pdf"), default="png", help="the figures' file type")
    option("--trust", action="store_true", help="let the run import your own classes")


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
