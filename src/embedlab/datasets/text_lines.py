"""Files with a text on each line: after fastText's labels, after one plain label, or alone."""

import io
import re
import tarfile
from collections import Counter
from pathlib import Path, PurePosixPath

from embedlab.console import log
from embedlab.datasets.headings import CLASS, TEXT, heading
from embedlab.datasets.tables.table import looks_numeric
from embedlab.datasets.text_files import decode, format_suffix, is_read_me, read_bytes
from embedlab.datasets.text_rows import SEVERAL, Rows
from embedlab.errors import UserError

_FASTTEXT = "__label__"
_SAMPLE = 5000  # lines
_ONE_OFF = 0.03  # the share of lines whose label no other line has, at most


def numbered_lines(text: str, skip_rows: int) -> dict[int, str]:
    """Those that are not empty."""
    lines = enumerate(map(str.strip, text.split("\n")[skip_rows:]), skip_rows + 1)
    return {number: line for number, line in lines if line}


def is_fasttext(text: str) -> bool:
    start = text[:10_000].lstrip()
    first_line = start.partition("\n")[0]
    return _FASTTEXT in first_line or bool(re.search(rf"\n{_FASTTEXT}[^\s,;]+ ", start))


def read_fasttext(text: str, name: str, skip_rows: int) -> Rows:
    rows, label = Rows([], []), re.compile(rf"(?<!\S){_FASTTEXT}(\S+)")
    for number, line in numbered_lines(text, skip_rows).items():
        if labels := label.findall(line):
            rows.texts.append(label.sub("", line).strip())
            rows.labels.append(SEVERAL.join(dict.fromkeys(labels)))
        elif not line.startswith("#"):
            hint = f" To skip it, give dataset.skip_rows={number}." * (not rows.texts)
            raise UserError(f"{name}, line {number} has no label.{hint}")
    return rows


def start_with_labels(lines: list[str]) -> bool:
    """Whether the first words come from a small set, and are not just how sentences begin."""
    lines = _without_header(lines)
    sample = lines[:: 1 + len(lines) // _SAMPLE]
    firsts = Counter(line.split(maxsplit=1)[0] for line in sample)
    is_plain = all(re.fullmatch(r'[^\s,;"]+', first) for first in firsts)
    if len(firsts) < 2 or not is_plain or sum("\t" in line for line in sample) > len(sample) / 2:
        return False
    if sum(count == 1 for count in firsts.values()) > _ONE_OFF * len(sample):
        return False
    # "What" and "the" begin many sentences, but turn up within them too, unlike "DESC" or "3".
    within = Counter(word for line in sample for word in line.lower().split()[1:])

    def is_word(first: str) -> bool:
        least = 1 if first.istitle() else firsts[first] / 2
        return not looks_numeric(first) and within[first.lower()] >= least

    return sum(firsts[first] for first in filter(is_word, firsts)) < 0.9 * len(sample)


def read_label_first(lines: list[str], name: str) -> Rows:
    log.info(f"{name}: a label and a text on each line. If not, give dataset.label_first=false")
    parts = [[*line.split(maxsplit=1), ""] for line in _without_header(lines)]
    return Rows([part[1] for part in parts], [part[0] for part in parts])


def _without_header(lines: list[str]) -> list[str]:
    match list(map(heading, lines[0].split(" "))) if lines else []:
        case [label, text] if label in CLASS and text in TEXT:
            return lines[1:]
    return lines


def are_prose(lines: list[str]) -> bool:
    """Whether they are no table. In prose a space follows a comma, and many lines have none."""
    sample = lines[:_SAMPLE]
    if not sample or any(
        heading(cell) in (*TEXT, *CLASS) for cell in re.split("[\t,;|]|::", sample[0])
    ):
        return False
    has_delimiter = re.compile(r'\t|^[^\s,;|]*[,;|]|[,;|]\s?[^\s,;|]*$|"[,;|]"?\S').search
    return sum(bool(has_delimiter(line)) for line in sample) < 0.8 * len(sample)


def is_tar(path: Path) -> bool:
    return format_suffix(path) in (".tar", ".tgz")


def read_archived(path: Path, encoding: str | None) -> str:
    """The only file of a tar archive, or its only `.txt` file. A README does not count."""
    try:
        with tarfile.open(fileobj=io.BytesIO(read_bytes(path)), mode="r:") as archive:
            names = {
                member: PurePosixPath(member.name).name for member in archive if member.isfile()
            }
            files = [m for m, name in names.items() if not is_read_me(name) and name[0] != "."]
            chosen = files if len(files) == 1 else [m for m in files if m.name.endswith(".txt")]
            if len(chosen) == 1 and (file := archive.extractfile(chosen[0])):
                return decode(file.read(), path, encoding)
    except tarfile.TarError as error:
        raise UserError(f"{path} is damaged, or is not a tar archive: {error}.") from None
    raise UserError(
        f"{path} holds {len(files):,} files. "
        "Unpack it, and give the path of the file or folder that you mean."
    )
