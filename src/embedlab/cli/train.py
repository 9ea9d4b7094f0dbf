"""Train a model and save the run. Settings are Hydra overrides:

embedlab train model=gcn
embedlab train model=gcn dataset=pubmed runs=100
embedlab train model=gcn dataset=edges dataset.path=edges.csv dataset.labels=labels.csv
embedlab train resume=RUN
"""

import argparse
from typing import Any

import embedlab
from embedlab.config.compose import GROUPS, choices, compose


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--show", action="store_true", help="print every setting, and stop")
    parser.add_argument(
        "--trust", action="store_true", help="let a resumed run build classes from any package"
    )
    groups = (f"  {group}= {', '.join(choices(group))}" for group in GROUPS)
    parser.epilog = "\n".join(["groups:", *groups])


def run(options: argparse.Namespace) -> None:
    if options.show:
        import yaml

        print(yaml.safe_dump(compose(options.overrides), sort_keys=False), end="")
        return
    result = embedlab.train(*options.overrides, trust=options.trust)
    for part, title in (("val", "Validation"), ("test", "Test")):
        for metric, summary in result.metrics[part].items():
            print(f"{title} {metric}: {_format(summary)}")
    if not result.metrics["test"]:
        print("Nothing was held out for testing, so there is no test score.")
    print(f"Trained in {result.metrics['seconds']['fit']:.2f} s. Saved in {result.folder}")


def _format(summary: dict[str, Any]) -> str:
    runs = len(summary["values"])
    spread = f" ± {summary['std']:.4f} over {runs} runs" if runs > 1 else ""
    return f"{summary['mean']:.4f}{spread}"
