"""The Large Movie Review Dataset (Maas et al. 2011), packed or unpacked."""

import re
from dataclasses import dataclass
from pathlib import Path

from embedlab.contracts.data import Dataset
from embedlab.contracts.texts import Texts
from embedlab.datasets.download import Remote, data_folder, has_digest
from embedlab.datasets.text_files import read_bytes
from embedlab.datasets.text_rows import Rows, decode_each, read_folder, to_texts
from embedlab.errors import UserError

_URL = "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz"
_NAME = "imdb/aclImdb_v1.tar.gz"
_SHA256 = "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"
_REVIEW = re.compile(r"(?:.*/)?(train|test)/(neg|pos|unsup)/([^./][^/]*)")
_REVIEWS = 50_000


@dataclass(frozen=True)
class Imdb(Dataset):
    kind = "texts"

    path: Path | None

    def load(self) -> Texts:
        path = self.path or self._fetch()
        if path.is_dir():
            rows = read_folder(path / "aclImdb" if (path / "aclImdb").is_dir() else path, "utf-8")
        else:
            rows = _read_archive(path)
        if self.path is None and len(rows.texts) != _REVIEWS:
            raise UserError(f"{path} holds {len(rows.texts):,} reviews, not {_REVIEWS:,}.")
        return to_texts(rows, path.name)

    def _fetch(self) -> Path:
        """A copy that is already there may be repacked, so it is checked by its reviews."""
        present = (data_folder() / name for name in (_NAME, "imdb/aclImdb", "aclImdb"))
        found = next((path for path in present if path.exists()), None)
        return found or Remote(_NAME, _URL, has_digest(_SHA256)).fetch()


def _read_archive(path: Path) -> Rows:
    """Walks the tar headers itself: `tarfile` spends three times as long on so many members."""
    tar, place, reviews = read_bytes(path), 0, []
    while header := tar[place : place + 512].rstrip(b"\0"):
        try:
            size = int(header[124:136].strip(b"\0 "), 8)
        except ValueError:
            size = -1
        if size < 0 or place + 512 + size > len(tar):
            raise UserError(f"{path} is damaged, or is not a tar archive.")
        name = header[:100].partition(b"\0")[0].decode(errors="replace")
        if header[156:157] in (b"0", b"\0") and (match := _REVIEW.fullmatch(name)):
            content = tar[place + 512 : place + 512 + size]
            reviews.append((2 * (match[1] == "test"), match[2], match[3], content))
        place += 512 + -(-size // 512) * 512
    unlabelled = [content for _, label, _, content in sorted(reviews) if label == "unsup"]
    reviews = [review for review in reviews if review[1] != "unsup"]
    if not reviews:
        raise UserError(f"{path} has no train/pos or train/neg reviews.")
    parts, labels, _, contents = map(list, zip(*sorted(reviews), strict=True))
    texts, others = (decode_each(some, path.name, "utf-8") for some in (contents, unlabelled))
    return Rows(texts, labels, parts, others)
