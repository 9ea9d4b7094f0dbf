"""Printing the answers to a query."""

import argparse
import json
import sys
from collections.abc import Iterable
from typing import Any

from embedlab.console import printable

_REASONS = ("ngrams", ""), ("because", ""), ("neighbours", "neighbour"), ("features", "feature")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def add_query_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("--top", type=int, metavar="K", help="the K best answers for each input")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def print_answers(answers: Iterable[dict[str, Any]], as_json: bool) -> None:
    """JSON Lines, which is exact, or tab-separated lines for people."""
    for answer in answers:
        if as_json:
            sys.stdout.write(_encode(answer) + "\n")
        else:
            reasons = [(f"{kind}\t" * bool(kind), answer.pop(key, ())) for key, kind in _REASONS]
            sys.stdout.write("\t".join(map(_cell, answer.values())) + "\n")
            for kind, listed in reasons:
                for name, weight in listed:
                    print(f"\t{weight:+.3f}\t{kind}{printable(name)}")


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return "\t".join(map(_cell, value))
    return f"{value:.4f}" if isinstance(value, float) else printable(value)
