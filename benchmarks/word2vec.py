"""model=word2vec beside gensim on IMDB's training reviews, at the defaults that they share.

gensim reads a file of words that we have cut for it, which is its fastest way. Our time includes
the cutting. Run `make peers` first.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import embedlab
from embedlab import pipeline
from embedlab.kernels.tokens import tokenize
from embedlab.loading import DataCache
from timing import Timed, peer_process, show


def words(text: str) -> list[str]:
    tokens = tokenize([text], punctuation=False)
    return tokens.spell_new(np.arange(len(tokens.keys)), 0)


if __name__ == "__main__":
    data = pipeline.load_data(["model=word2vec"], DataCache()).data
    texts = [*(data.texts[row] for row in data.partition.train), *data.unlabelled]
    with tempfile.TemporaryDirectory() as folder:
        settings = "model=word2vec", "trainer.device=cpu"
        embedlab.train(*settings, "dataset=phrases", "model.min_count=1", f"output_dir={folder}/a")
        run = embedlab.train(*settings, f"output_dir={folder}/run")
        shuffled = (texts[row] for row in np.random.default_rng(0).permutation(len(texts)))
        Path(folder, "texts").write_text("".join(" ".join(words(t)) + "\n" for t in shuffled))
        arguments = f"{folder}/texts", run.config["trainer"]["epochs"], run.export("word2vec")
        seconds, theirs, ours = json.loads(peer_process("peer_word2vec.py", *arguments))
    for name, peer, own in zip(("WordSim-353", "SimLex-999"), theirs, ours, strict=True):
        show(name, "gensim", Timed(seconds, peer), Timed(run.metrics["seconds"]["fit"], own))
