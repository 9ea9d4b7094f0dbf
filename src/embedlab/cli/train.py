"""Train a model and save the run. Settings are Hydra overrides:

embedlab train model=gcn
embedlab train model=gcn dataset=pubmed runs=100
embedlab train model=gcn dataset=edges dataset.path=edges.csv dataset.labels=labels.csv
embedlab train -m model=gcn model.hidden=16,64 runs=10
embedlab train config=best.yaml
embedlab train resume=RUN
"""

import argparse
from pathlib import Path
from typing import Any

import embedlab
from embedlab.config.compose import GROUPS, choices, compose
from embedlab.console import printable
from embedlab.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("overrides", nargs="*", metavar="key=value")
    option("-m", "--multirun", action="store_true", help="train every combination of a,b,c values")
    option("--show", action="store_true", help="print every setting, and stop")
    option("--config-dir", "--config-path", type=Path, help="a folder with your own config groups")
    option("--config-name", help="a whole config in that folder; the same as config=FILE")
    option("--trust", action="store_true", help="let a saved config build classes from any package")
    groups = (f"  {group}= {', '.join(choices(group))}" for group in GROUPS)
    parser.epilog = "\n".join(["groups:", *groups])


def run(options: argparse.Namespace) -> None:
    overrides, folder = options.overrides, options.config_dir or Path()
    if options.config_name:
        overrides.append(f"config={folder / options.config_name.removesuffix('.yaml')}.yaml")
    elif options.config_dir:
        overrides.append(f"hydra.searchpath=['file://{folder.absolute()}']")
    if options.show:
        import yaml

        print(yaml.safe_dump(compose(overrides), sort_keys=False), end="")
    elif options.multirun:
        _sweep(overrides, options.trust)
    else:
        result = embedlab.train(*overrides, trust=options.trust)
        print_metrics(result.metrics)
        print(f"Trained in {result.metrics['seconds']['fit']:.2f} s. Saved in {result.folder}")


def _sweep(overrides: list[str], trust: bool) -> None:
    ranking = embedlab.sweep(*overrides, trust=trust)
    from embedlab.studies.render import plain

    print(plain(ranking.table()))
    for job, error in ranking.failures:
        print(f"Failed: {printable(job)}: {printable(error)}")
    print(f"Saved in {ranking.folder}")
    if ranking.failures:
        raise UserError(f"{len(ranking.failures)} of the jobs failed.")


def print_metrics(metrics: dict[str, Any]) -> None:
    for part, title in (("val", "Validation"), ("test", "Test")):
        for metric, summary in metrics[part].items():
            runs = len(summary["values"])
            spread = f" ± {summary['std']:.4f} over {runs} runs" if runs > 1 else ""
            print(f"{title} {metric}: {summary['mean']:.4f}{spread}")
    if not metrics["test"]:
        print("Nothing was held out for testing, so there is no test score.")
