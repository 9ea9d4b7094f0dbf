"""Run a paper's table, and print our figures beside the published ones:

  embedlab reproduce table=gcn_table2
  embedlab reproduce table=planetoid runs=5 rows=SGC,GAT
  embedlab reproduce table=my_table.yaml
  embedlab reproduce table=tuned_gnn beside=my_file.Net beside.model.hidden=128 quote=true

runs=N caps the repeats. rows= and columns= pick by how the names start. beside= adds a row for your
model, and quote=true shows the published figures of the others, without running them. Any other
setting goes to every run. With the same output_dir, a table resumes.
"""

import argparse

import embedlab
from embedlab.config import flags
from embedlab.config.files import choices
from embedlab.console import printable
from embedlab.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    flags.add_flags(parser)
    parser.epilog = f"tables: {', '.join(choices('table'))}"


def run(options: argparse.Namespace) -> None:
    result = embedlab.reproduce(*options.overrides, *flags.as_overrides(options))
    from embedlab.studies.render import plain

    print(printable(result.table.title), plain(result.lines()), sep="\n\n")
    for column in dict.fromkeys(cell.column for cell in result.cells if cell.bold):
        rows = (cell.row for cell in result.cells if cell.bold and cell.column == column)
        print(printable(f"Bold in {column}: {'; '.join(rows)}"))
    for row, rank in result.mean_ranks().items():
        print(f"Mean rank of {printable(row)}: {rank:.2f}")
    for note in result.notes():
        print(f"- {printable(note)}")
    print(f"Took {result.seconds:.0f} s. Saved in {result.folder}")
    if failed := sum(bool(cell.error) for cell in result.cells):
        raise UserError(f"{failed} of {len(result.cells)} cells failed.")
