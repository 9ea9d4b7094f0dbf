"""What happened in a run, in a few plain lines."""

from collections.abc import Sequence
from typing import Any

from embedlab.console import count
from embedlab.contracts.metric import MetricStyle
from embedlab.runs.results import SeedResult, distinct, spelled, style_of

# These keys are released, so they stay. Alone, auc_average would read as a mean of AUCs.
_EDGE_FEATURES = {"auc_average": "(u + v) / 2", "auc_l1": "|u - v|", "auc_l2": "(u - v)^2"}


def metric_title(metric: str) -> str:
    feature = _EDGE_FEATURES.get(metric)
    return f"auc with {feature} as the edge feature [{metric}]" if feature else metric


def epoch_lines(results: Sequence[SeedResult], most_epochs: int) -> list[str]:
    def span(epochs: list[int]) -> str:
        low, high = min(epochs), max(epochs)
        return f"epoch {low:,}" if low == high else f"epochs {low:,} to {high:,}"

    stopped = span([len(result.history["loss"]) for result in results])
    kept = span([result.kept_epoch for result in results])
    lines = [f"Stopped at {stopped} of {most_epochs:,}, and kept the weights of {kept}."]
    if most_epochs == 1:
        lines = ["Fitted in a single pass."]
    if repeats := len(results) - len(distinct(results)):
        lines.append(
            f"{repeats:,} of {len(results):,} runs repeat another exactly, "
            "so they are left out of the means."
        )
    return lines


def score_lines(metrics: dict[str, Any]) -> list[str]:
    lines, baseline = [], metrics["baseline"]
    for part, title in (("val", "Validation"), ("test", "Test")):
        for metric, summary in metrics[part].items():
            line, runs = (
                f"{title} {metric_title(metric)}: {spelled(summary)}",
                len(summary["values"]),
            )
            line += f" over {runs} runs" * (runs > 1)
            if part == "test" and baseline and metric in baseline["test"]:
                line += f" (baseline, {baseline['name']}: {baseline['test'][metric]['mean']:.4f})"
            lines.append(line)
    if not metrics["test"]:
        lines.append("Nothing was held out for testing, so there is no test score.")
    return lines


def race_lines(race: dict[str, Any] | None) -> list[str]:
    if race is None:
        return []
    winner, tried = race["rows"][0], count(len(race["rows"]), "candidate")
    choice = f"model=auto tried {tried} in {race['seconds']:.0f} s, and chose {winner['name']}"
    return [f"{choice}: {' '.join(winner['overrides'])}"]


def verdict(metrics: dict[str, Any]) -> str | None:
    """A warning, if the main test score is not clearly ahead of the baseline's."""
    baseline, metric = metrics["baseline"], next(iter(metrics["test"]), "")
    if not baseline or metric not in baseline["test"]:
        return None
    style, plain = style_of(metric, metrics["styles"]), baseline["test"][metric]["mean"]
    lead = style.as_loss(plain) - style.as_loss(metrics["test"][metric]["mean"])
    warning = f"The model is no better than the baseline, {baseline['name']}, on test {metric}"
    if lead <= 0:
        return f"{warning}."
    if lead < 2 * _standard_error(plain, style, baseline["examples"]):
        return f"{warning}: with so few test examples, its small lead may be luck."
    return None


def _standard_error(score: float, style: MetricStyle, examples: int) -> float:
    """Of a share, or else roughly of a root mean square."""
    if style.percent and 0 <= score <= 1:
        return (score * (1 - score) / examples) ** 0.5
    return abs(score) / (2 * examples) ** 0.5
