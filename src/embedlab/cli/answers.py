"""Printing the answers to a query."""

import argparse
import json
from collections.abc import Iterable
from typing import Any

from embedlab.console import printable


def add_query_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("--top", type=int, metavar="K", help="the K best answers for each input")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def print_answers(answers: Iterable[dict[str, Any]], as_json: bool) -> None:
    """JSON Lines, which is exact, or tab-separated lines for people."""
    for answer in answers:
        if as_json:
            print(json.dumps(answer, ensure_ascii=False))
        else:
            ngrams = answer.pop("ngrams", ())
            cells = (f"{v:.4f}" if isinstance(v, float) else printable(v) for v in answer.values())
            print("\t".join(cells))
            for ngram, weight in ngrams:
                print(f"\t{weight:+.3f}\t{printable(ngram)}")
