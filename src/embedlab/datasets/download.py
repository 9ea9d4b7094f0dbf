"""The data folder, and verified downloads into it."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from embedlab import atomic
from embedlab.console import log, silenced
from embedlab.errors import UserError

TIMEOUT_SECONDS = 30

Check = Callable[[Path], bool]

# These are asked last, so that a dataset of many files waits for a broken host only once.
_failed_hosts: set[str] = set()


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


def readable_with(count: Callable[[Path], object], expected: object) -> Check:
    """For files whose publishers give no hash that we could confirm."""

    def check(path: Path) -> bool:
        try:
            with silenced():
                return count(path) == expected
        except UserError:
            return False

    return check


def published_digest(name: str) -> str:
    lines = files(__package__).joinpath("files.sha256").read_text().splitlines()
    return {line.split()[1]: line.split()[0] for line in lines}[name]


def published(name: str) -> Check:
    """The check for a file that `files.sha256` lists."""
    return has_digest(published_digest(name))


@dataclass(frozen=True)
class Mirror:
    """A second address. It is not the publisher's, so only a hash can vouch for what it sends."""

    url: str
    has_hash: Check


@dataclass(frozen=True)
class Remote:
    """A file that belongs at `name` in the data folder."""

    name: str
    url: str
    is_intact: Check
    mirror: Mirror | None = None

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
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic.replacing(path) as scratch:
                self._download(scratch)
        except OSError as error:
            raise UserError(
                f"Could not download {self.name}: {error}\n"
                f"{by_hand}, or set EMBEDLAB_DATA to another folder."
            ) from None
        return path

    def _download(self, target: Path) -> None:
        from embedlab.datasets.transfer import TransferError, transfer

        checks = {self.url: self.is_intact}
        if self.mirror:
            checks[self.mirror.url] = self.mirror.has_hash
        problems = []
        for url in sorted(checks, key=lambda url: urlsplit(url).netloc in _failed_hosts):
            log.info(f"Downloading {url}")
            host = urlsplit(url).netloc
            try:
                transfer(url, target, self.name, TIMEOUT_SECONDS)
                if checks[url](target):
                    return
                problems.append(f"{host}: what arrived is not the published file")
            except TransferError as error:
                problems.append(f"{host}: {error}")
            _failed_hosts.add(host)
        raise OSError("\n  ".join(["no address gave it.", *problems]))


def github_url(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def on_github(name: str, repository: str, commit: str, path: str) -> Remote:
    """A file that `files.sha256` lists. jsDelivr mirrors GitHub's files of up to 20 MB."""
    has_hash = published(name)
    return Remote(
        name,
        github_url(repository, commit, path),
        has_hash,
        Mirror(f"https://cdn.jsdelivr.net/gh/{repository}@{commit}/{path}", has_hash),
    )
