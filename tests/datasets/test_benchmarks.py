import io
import tarfile

import numpy as np
import pytest

from embedlab import UserError
from embedlab.datasets import heart
from embedlab.datasets.download import data_folder
from support import load_dataset, splits_of


@pytest.mark.parametrize(
    ("name", "part", "counts", "metric"),
    [
        ("photo", "amazon", (7650, 119_081, 1, 4590), "accuracy"),
        ("cs", "coauthor", (18_333, 81_894, 1, 10_999), "accuracy"),
        ("minesweeper", "heterophilous", (10_000, 39_402, 10, 5000), "auc"),
        ("tolokers", "heterophilous", (11_758, 519_000, 10, 5879), "auc"),
        ("squirrel", "heterophilous", (2223, 46_998, 10, 1053), "accuracy"),
    ],
)
def test_each_has_its_published_splits_and_metric(name, part, counts, metric, real_data):
    real_data(part)
    graph = load_dataset(name)
    (split,) = splits_of(graph)
    assert (
        len(graph.names),
        graph.edges,
        len(graph.published_splits()),
        len(split.parts.train),
    ) == counts
    assert split.leading == metric and graph.features.max() == 1


def test_a_file_without_a_hash_is_checked_by_its_counts():
    def save(nodes):
        masks = {
            f"{p}_masks": [np.arange(nodes) % 3 == n] * 2
            for n, p in enumerate(("train", "val", "test"))
        }
        rest = {"node_features": np.ones((nodes, 2)), "node_labels": np.arange(nodes) % 5}
        np.savez(folder / "chameleon_filtered.npz", edges=[[0, 1], [1, 2], [2, 3]], **masks, **rest)

    (folder := data_folder() / "heterophilous").mkdir(parents=True)
    save(890)
    assert len(load_dataset("chameleon").published_splits()) == 2
    save(889)
    with pytest.raises(UserError, match="not the published file"):
        load_dataset("chameleon")


def test_only_citeseers_files_are_taken_from_hearts_archive(tmp_path):
    with tarfile.open("all.tar.gz", "w:gz") as archive:
        for graph in ("cora", "citeseer"):
            for name in heart._FILES.values():
                member = tarfile.TarInfo(f"dataset/{graph}/{name}")
                member.size = len(graph)
                archive.addfile(member, io.BytesIO(graph.encode()))
    heart._unpack(tmp_path / "all.tar.gz", tmp_path / "citeseer")
    assert [file.read_text() for file in (tmp_path / "citeseer").iterdir()] == ["citeseer"] * 4
