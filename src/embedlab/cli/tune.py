"""Search for a model's best settings on validation, then test the winner once:

  embedlab tune model=gcn trials=50
  embedlab tune model=gcn dataset=pubmed search=my_space.yaml final_runs=10

Any other setting is as for train, and is held fixed. With the same output_dir, a search resumes,
grows, or is shared between workers.
"""

import argparse

import embedlab
from embedlab.config import flags
from embedlab.console import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    flags.add_flags(parser)
    parser.add_argument("--trust", action="store_true", help="let a saved config build any class")


def run(options: argparse.Namespace) -> None:
    result = embedlab.tune(*options.overrides, *flags.as_overrides(options), trust=options.trust)
    from embedlab.studies.render import plain, train_command

    print(plain(result.table(top=10)), "\n\nThe winner, on fresh seeds:", sep="")
    print(*map(printable, result.winner.summary), sep="\n")
    print(f"Train it again with: {printable(train_command(result.winning_overrides))}")
    print(f"Saved in {result.folder}, with the winner's config as best.yaml")
