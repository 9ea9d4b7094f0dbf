"""The data folder, and verified downloads into it."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import platformdirs

from embedlab import atomic
from embedlab.console import log, progress_bar
from embedlab.errors import UserError

TIMEOUT_SECONDS = 30
_MOST_BYTES = 2**30  # every file that we fetch is far smaller

Check = Callable[[Path], bool]


def data_folder() -> Path:
    return Path(
        os.environ.get("EMBEDLAB_DATA") or platformdirs.user_cache_dir("embedlab")
    ).expanduser()


def is_offline() -> bool:
    return os.environ.get("EMBEDLAB_OFFLINE", "").lower() not in ("", "0", "false", "no")


def has_digest(digest: str, algorithm: str = "sha256") -> Check:
    def check(path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest() == digest

    return check


def published_digest(name: str) -> str:
    lines = files(__package__).joinpath("files.sha256").read_text().splitlines()
    return {line.split()[1]: line.split()[0] for line in lines}[name]


def published(name: str) -> Check:
    """The check for a file that `files.sha256` lists."""
    return has_digest(published_digest(name))


@dataclass(frozen=True)
class Remote:
    """A file that belongs at `name` in the data folder."""

    name: str
    url: str
    is_intact: Check

    def fetch(self) -> Path:
        """The file's path, after a download if it is missing."""
        path = data_folder() / self.name
        if path.exists():
            if not self.is_intact(path):
                raise UserError(
                    f"{path} is damaged, or is not the published file. "
                    f"Move it away, and it will be downloaded again from {self.url}"
                )
            return path
        by_hand = f"Download {self.url} and save it as {path}"
        if is_offline():
            raise UserError(f"EMBEDLAB_OFFLINE is set, and {self.name} is missing.\n{by_hand}")
        log.info(f"Downloading {self.url}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic.replacing(path) as scratch:
                self._download(scratch)
                if not self.is_intact(scratch):
                    raise OSError("what arrived is not the published file")
        except OSError as error:  # includes all of requests' errors
            raise UserError(
                f"Could not download {self.name}: {error}\n"
                f"{by_hand}, or set EMBEDLAB_DATA to another folder."
            ) from None
        return path

    def _download(self, target: Path) -> None:
        import requests

        with (
            target.open("wb") as file,
            requests.get(self.url, stream=True, timeout=TIMEOUT_SECONDS) as response,
        ):
            response.raise_for_status()
            hops = [hop.url for hop in (*response.history, response)]
            if self.url.startswith("https:") and not all(u.startswith("https:") for u in hops):
                raise OSError("it was redirected to an address without TLS")
            size = int(response.headers.get("Content-Length", 0)) or None
            with progress_bar(total=size, unit="B", unit_scale=True, desc=self.name) as bar:
                for block in response.iter_content(2**16):
                    bar.update(file.write(block))
                    if file.tell() > _MOST_BYTES:
                        raise OSError("the server sends far more than the file holds")
