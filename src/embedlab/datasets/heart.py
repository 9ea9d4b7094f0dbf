"""Citeseer with the split and the hard non-edges of Li et al. 2023 (HeaRT)."""

import tarfile
from dataclasses import dataclass
from pathlib import Path

from embedlab import atomic
from embedlab.console import silenced
from embedlab.contracts.data import Dataset
from embedlab.contracts.graph import Graph
from embedlab.datasets.download import Remote, data_folder
from embedlab.datasets.pair_tables import with_held_out_pairs
from embedlab.datasets.planetoid import Planetoid
from embedlab.errors import UserError

_ARCHIVE = Remote(
    "heart/dataset.tar.gz",
    "https://cse.msu.edu/~shomerha/HeaRT-Data/dataset.tar.gz",
    tarfile.is_tarfile,
)
_FILES = {
    "val_pairs": "valid_pos.txt",
    "test_pairs": "test_pos.txt",
    "val_non_edges": "heart_valid_samples.npy",
    "test_non_edges": "heart_test_samples.npy",
}
_SHAPES = {"val_non_edges": (227, 500, 2), "test_non_edges": (455, 500, 2)}


@dataclass(frozen=True)
class HeartCiteseer(Dataset):
    def load(self) -> Graph:
        folder = data_folder() / "heart/citeseer"
        if not all((folder / name).exists() for name in _FILES.values()):
            _unpack(_ARCHIVE.fetch(), folder)
        files = {key: str(folder / name) for key, name in _FILES.items()}
        citeseer = Planetoid("citeseer").load()
        with silenced():
            graph = with_held_out_pairs(citeseer, files)
        if any(graph.pairs[key].shape != shape for key, shape in _SHAPES.items()):
            raise UserError(f"{folder} is damaged. Move it away, and it will be fetched again.")
        return graph


def _unpack(archive: Path, folder: Path) -> None:
    wanted = set(_FILES.values())
    try:
        folder.mkdir(exist_ok=True)
        with tarfile.open(archive, "r|*") as members:
            for member in members:
                *_, dataset, name = f"/{member.name}".split("/")
                if dataset == folder.name and name in wanted and member.isfile():
                    atomic.write(folder / name, members.extractfile(member).read())  # type: ignore[union-attr]
                    wanted.remove(name)
                if not wanted:
                    return
    except (tarfile.TarError, OSError, EOFError) as error:
        raise UserError(f"Cannot unpack {archive}: {error}") from None
    raise UserError(f"{archive} has no {folder.name}/{min(wanted)}.")
