"""Train a model and save the run. Settings are Hydra overrides:

embedlab train model=gcn
embedlab train model=gcn dataset=pubmed runs=100
embedlab train model=gcn dataset=edges dataset.path=edges.csv dataset.labels=labels.csv
embedlab train -m model=gcn model.hidden=16,64 runs=10
embedlab train config=best.yaml
embedlab train resume=RUN
embedlab train model=gnn dataset=pubmed trainer=minibatch
torchrun --nproc-per-node=2 -m embedlab train model=gnn trainer=minibatch
"""

import argparse

import embedlab
from embedlab import distributed
from embedlab.config import flags
from embedlab.config.compose import compose, hydra_settings
from embedlab.config.files import choices
from embedlab.config.overrides import GROUPS, keys_of, take
from embedlab.console import printable
from embedlab.errors import UserError, suggest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("overrides", nargs="*", metavar="key=value")
    option("-m", "--multirun", action="store_true", help="train every combination of a,b,c values")
    option("--show", action="store_true", help="print every setting, and stop")
    option("-c", "--cfg", choices=["job"], help="the same as --show")
    option("-p", "--package", help="with --cfg, print only this part, such as model")
    option("--resolve", action="store_true", help="as in Hydra; values are always resolved")
    flags.add_flags(parser)
    option("--trust", action="store_true", help="let a saved config build classes from any package")
    groups = (f"  {group}= {', '.join(choices(group))}" for group in GROUPS)
    parser.epilog = "\n".join(["groups:", *groups])


def run(options: argparse.Namespace) -> None:
    overrides = options.overrides + flags.as_overrides(options)
    if options.show or options.cfg:
        _show(compose(overrides), options.package)
    elif options.package or options.resolve:
        raise UserError("--package and --resolve go with --cfg job.")
    elif options.multirun or _asks_for_a_sweep(overrides):
        _sweep(overrides, options.trust)
    else:
        result = embedlab.train(*overrides, trust=options.trust)
        if distributed.rank():
            return
        print(*map(printable, result.summary), sep="\n")
        print(f"Trained in {result.metrics['seconds']['fit']:.2f} s. Saved in {result.folder}")


def _asks_for_a_sweep(overrides: list[str]) -> bool:
    """By `hydra.mode`, on the command line or in one of the user's files."""
    if "hydra.mode=MULTIRUN" in overrides:
        return True
    keys = keys_of(overrides)
    if "hydra.searchpath" not in keys or "resume" in keys:
        return False
    _, settings = take(overrides, "keep_weights", "on_change")
    return hydra_settings(settings).is_multirun


def _show(config: dict[str, object], package: str | None) -> None:
    import yaml

    from embedlab.runs.files import as_yaml

    part: object = config
    for key in package.split(".") if package else ():
        if not isinstance(part, dict) or key not in part:
            raise UserError(f"The config has no part '{package}'.{suggest(key, config)}")
        part = part[key]
    text = yaml.safe_dump(part, sort_keys=False) if package else as_yaml(config)
    print(text.removesuffix("...\n"), end="")  # YAML's end mark follows a lone value


def _sweep(overrides: list[str], trust: bool) -> None:
    ranking = embedlab.sweep(*overrides, trust=trust)
    from embedlab.studies.render import plain

    print(plain(ranking.table()))
    for job, error in ranking.failures:
        print(f"Failed: {printable(job)}: {printable(error)}")
    print(f"Saved in {ranking.folder}")
    if ranking.failures:
        raise UserError(f"{len(ranking.failures)} of the jobs failed.")
