"""From a file, perhaps compressed, to text."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from embedlab import limits
from embedlab.console import count, log
from embedlab.errors import UserError

BINARY_TABLES = (".parquet", ".pq", ".xlsx", ".xlsm", ".xls")
# Unicode, the Windows code pages and Big5. With every encoding allowed, short files are misread.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_PRIORS = {"Windows-1252": 0.01}  # a few accents are little evidence, and this is the commonest
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1f]")
_SAMPLE = 2**22  # bytes from which the encoding of a stream is told
_COPIES = 6  # parsing holds about this many times a file's size
_MOST_EXPANSION = 300  # tables that are mostly zeros reach about 100; endless filler reaches 1,000
_ANY_EXPANSION_BELOW = 256 * 2**20
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile


def require_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} is a folder, not a file." if path.is_dir() else f"No file {path}.")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is compressed, or is a zip archive of one file."""
    require_file(path)
    limits.require_memory(_COPIES * path.stat().st_size, f"Reading {path}")
    if path.suffix.lower() == ".zip":
        return read_member(path, _only_member(path))
    content = path.read_bytes()
    # A browser may unpack gzip and leave the name, so that goes by its content.
    suffix = ".gz" if content.startswith(b"\x1f\x8b") else path.suffix.lower().removesuffix(".gz")
    if suffix not in _DECOMPRESSORS:
        return content
    return unpack(_DECOMPRESSORS[suffix](io.BytesIO(content)), len(content), path)


def format_suffix(path: Path) -> str:
    """The ending that tells the format: `.mtx` for `a.mtx.gz`, or for a zip archive of `a.mtx`."""
    if path.suffix.lower() == ".zip":
        return PurePosixPath(_only_member(path)).suffix.lower()
    return Path(path.stem if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()


def is_read_me(name: str) -> bool:
    return bool(re.match(r"(?i)read_?me|licen[cs]e", name))


def members(path: Path) -> list[str]:
    """A zip archive's files. Names that start with a dot are the litter of file managers."""
    with open_zip(path) as archive:
        return [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]


def _only_member(path: Path) -> str:
    found = [name for name in members(path) if not is_read_me(PurePosixPath(name).name)]
    if len(found) != 1:
        raise UserError(
            f"{path} holds {count(len(found), 'file')}: {', '.join(found[:8]) or 'none'}. "
            "Unpack it, and give the path of the file or folder that you mean."
        )
    return found[0]


def read_member(path: Path, name: str) -> bytes:
    with open_zip(path) as archive:
        try:
            member = archive.open(name)
        except (RuntimeError, zipfile.BadZipFile) as error:  # a password, or a rare compression
            raise UserError(f"Cannot read {path}: {error}. Unpack it first.") from None
        return unpack(member, path.stat().st_size, path)


def unpack(stream: IO[bytes], packed_size: int, name: object) -> bytes:
    unpacked = io.BytesIO()
    try:
        while block := stream.read(2**24):
            unpacked.write(block)
            require_sane_expansion(unpacked.tell(), packed_size, name)
    except _DAMAGE as error:
        raise UserError(f"{name} is damaged: {error}.") from None
    return unpacked.getvalue()


def require_sane_expansion(size: int, packed_size: int, name: object) -> None:
    limits.require_memory(_COPIES * size, f"Unpacking {name}")
    if size > max(_ANY_EXPANSION_BELOW, _MOST_EXPANSION * packed_size):
        raise UserError(
            f"{name} expands to at least {size / 1e9:.1f} GB, over {_MOST_EXPANSION} times its "
            "size. If that is right, unpack it yourself first."
        )


def open_zip(path: Path) -> zipfile.ZipFile:
    """For any zip-based format. Python never unpacks a member past its declared size."""
    require_file(path)
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise UserError(f"{path} is damaged, or is not a {path.suffix} file.") from None
    declared = sum(member.file_size for member in archive.infolist())
    require_sane_expansion(declared, path.stat().st_size, path)
    return archive


def detect_encoding(content: bytes, name: object) -> str:
    if content.isascii() and b"\0" not in content and not _CONTROL.search(content, 0, 2**16):
        return "ascii"  # chardet would take a tenth of a second to load its models
    import chardet

    guesses = chardet.detect_all(
        content, True, max_bytes=len(content) + 1, include_encodings=_ENCODINGS
    )
    best = max(guesses, key=lambda g: g["confidence"] + _PRIORS.get(g["encoding"] or "", 0))
    if best["encoding"] is None:
        raise UserError(
            f"{name} does not look like text. If it is, give its encoding. "
            "If it is an archive, unpack it first."
        )
    if not best["encoding"].lower().startswith(("utf", "ascii")):
        sample = re.search(r"[^\x00-\x7f].{0,20}", content.decode(best["encoding"], "replace"))
        log.warning(
            f"{name}: read as {best['encoding']}, which gives '{sample and sample[0]}'. "
            "If that looks wrong, give dataset.encoding."
        )
    return best["encoding"]


def stream_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Each line without its end, in constant memory. The path "-" is standard input, in UTF-8."""
    with ExitStack() as stack:
        binary: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        if decompress := _DECOMPRESSORS.get(path.suffix.lower()):
            binary = decompress(binary)
        elif path.suffix.lower() == ".zip":
            binary = io.BytesIO(read_bytes(path))
        try:
            if encoding is None and path.is_file():
                encoding = detect_encoding(binary.read(_SAMPLE), path).replace("ascii", "utf-8")
                binary.seek(0)
            for line in io.TextIOWrapper(binary, encoding or "utf-8-sig"):
                yield line.removesuffix("\n")
        except (UnicodeError, LookupError, *_DAMAGE) as error:
            raise UserError(f"Cannot read {path}: {error}. Check --encoding.") from None


def decode(content: bytes, name: object, encoding: str | None = None) -> str:
    """Text whose lines end in LF, whatever they ended in."""
    chosen = encoding or detect_encoding(content, name)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), chosen).read()
    except (UnicodeError, LookupError) as error:
        raise UserError(f"Cannot read {name}: {error}. Check dataset.encoding.") from None
    return text.removeprefix("\ufeff")


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)
