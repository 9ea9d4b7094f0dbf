"""gensim's skip-gram: `peer_word2vec.py TEXTS EPOCHS VECTORS` prints JSON.

That is its seconds, and the correlations of its vectors and of those in the file VECTORS with
WordSim-353 and SimLex-999, which gensim ships. TEXTS is already cut into words.
"""

import json
import os
import sys
import time

from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath


def correlations(vectors: KeyedVectors) -> list[float]:
    files = "wordsim353.tsv", "simlex999.txt"
    return [vectors.evaluate_word_pairs(datapath(file))[1].statistic for file in files]


texts, epochs, exported = sys.argv[1:]
started = time.perf_counter()
model = Word2Vec(corpus_file=texts, sg=1, epochs=int(epochs), workers=len(os.sched_getaffinity(0)))
seconds = time.perf_counter() - started
ours = KeyedVectors.load_word2vec_format(exported)
print(json.dumps([seconds, correlations(model.wv), correlations(ours)]))
