"""Printing the answers to a query."""

import json
from collections.abc import Iterable
from typing import Any

from embedlab.console import printable


def print_answers(answers: Iterable[dict[str, Any]], as_json: bool) -> None:
    """JSON Lines, which is exact, or tab-separated lines for people."""
    for answer in answers:
        if as_json:
            print(json.dumps(answer, ensure_ascii=False))
        else:
            cells = (f"{v:.4f}" if isinstance(v, float) else printable(v) for v in answer.values())
            print("\t".join(cells))
