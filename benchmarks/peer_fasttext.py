"""fastText with bigrams: `peer_fasttext.py TEXTS.json` prints its seconds and accuracy as JSON."""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import fasttext

MARKS = re.compile(r"([.,!?()\"':;/])")


def prepare(text: str) -> str:
    return MARKS.sub(r" \1 ", text.lower().replace("<br />", " ")).replace("\n", " ")


def marks(labels: int | list[int]) -> list[str]:
    return [f"__label__{label}" for label in (labels if isinstance(labels, list) else [labels])]


(texts, labels), (test_texts, test_labels), given = json.loads(Path(sys.argv[1]).read_text())
with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
    started = time.perf_counter()
    file.writelines(
        f"{' '.join(marks(y))} {prepare(x)}\n" for x, y in zip(texts, labels, strict=True)
    )
    file.flush()
    threads = len(os.sched_getaffinity(0))
    settings = {"dim": 16, "wordNgrams": 2, "lr": 0.5} | given
    model = fasttext.train_supervised(file.name, thread=threads, verbose=0, **settings)
    trained = time.perf_counter()
guesses, _ = model.predict([prepare(text) for text in test_texts])
predicted = time.perf_counter()
right = sum(guess[0] in marks(y) for guess, y in zip(guesses, test_labels, strict=True))
print(json.dumps([trained - started, predicted - trained, right / len(test_labels)]))
