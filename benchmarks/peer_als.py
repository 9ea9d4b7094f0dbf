"""implicit's ALS on Gowalla's files: `peer_als.py FOLDER` prints its seconds, recall and NDCG."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits


def read(path: Path) -> np.ndarray:
    lines = (list(map(int, line.split())) for line in path.read_text().splitlines())
    return np.array([(user, item) for user, *items in lines for item in items]).T


pairs = [read(Path(sys.argv[1], name)) for name in ("train.txt", "test.txt")]
shape = np.hstack(pairs).max(1) + 1
train, test = (csr_matrix((np.ones(p.shape[1], "f"), tuple(p)), shape) for p in pairs)
users = np.flatnonzero(np.diff(test.indptr))
started = time.perf_counter()
with threadpool_limits(1, "blas"):  # as implicit advises
    model = AlternatingLeastSquares(256, 100.0, alpha=50.0, iterations=5, random_state=0)
    model.fit(train, show_progress=False)
best, _ = model.recommend(users, train[users], N=20)
seconds = time.perf_counter() - started
hits, sizes = test[users[:, None], best].toarray(), np.diff(test.indptr)[users]
gains = 1 / np.log2(np.arange(20) + 2)
ndcg = hits @ gains / gains.cumsum()[sizes.clip(max=20) - 1]
print(json.dumps([seconds, (hits.sum(1) / sizes).mean(), ndcg.mean()]))
