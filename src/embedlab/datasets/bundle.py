"""Several files that belong together, in a folder or in a zip archive of one."""

from pathlib import Path, PurePosixPath

from embedlab.datasets.text_files import open_zip, read_bytes, unpack


class Bundle:
    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_dir():
            members = [file.name for file in path.iterdir() if file.is_file()]
        else:
            with open_zip(path) as archive:
                members = [name for name in archive.namelist() if not name.endswith("/")]
        # Names that start with a dot are the litter of file managers.
        self._members = {
            name: member for member in members if (name := PurePosixPath(member).name)[0] != "."
        }
        self.names = sorted(self._members)

    def read(self, name: str) -> bytes:
        if self.path.is_dir():
            return read_bytes(self.path / name)
        with open_zip(self.path) as archive, archive.open(self._members[name]) as member:
            return unpack(member, self.path.stat().st_size, self.path)
