import csv
import gzip
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedlab import UserError
from embedlab.datasets.headings import SOURCE, TARGET
from embedlab.datasets.tables.read import parse_table
from embedlab.datasets.tables.table import Reading
from support import edges_of, load_dataset

BODY = "José,Müller,1.5\nMüller,007,2\n007,7,1200.25\n7,José,4\n"
CLEAN = "source,target,weight\n" + BODY
EXPECTED = {("José", "Müller"): 1.5, ("Müller", "007"): 2, ("007", "7"): 1200.25, ("7", "José"): 4}


def read(path, **keys):
    return edges_of(load_dataset("edges", path=path, directed="true", **keys))


SAME = {
    "clean": CLEAN,
    "no header": BODY,
    **{f"delimiter {d!r}": CLEAN.replace(",", d) for d in (";", "\t", "::", " ", "   ", "|", ", ")},
    **{f"no header, {d!r}": BODY.replace(",", d) for d in (";", "\t", "::", " ")},
    "tabs and spaces": BODY.replace(",", "\t", 5).replace(",", " "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "comments": "# a graph, made by hand\n# second line\n" + BODY,
    "header in a comment": "# Nodes: 4\n# FromNodeId\tToNodeId\tWeight\n" + BODY.replace(",", "\t"),
    "title": "My graph\n" + CLEAN,
    "title without header": "My graph\n" + BODY,
    "padded title": "My graph,,\n,,\n" + CLEAN,
    "title with a comma": "Exported, by me, today\n" + CLEAN,
    "capitals": CLEAN.replace("source,target,weight", "SOURCE, Target ,Weight"),
    "unusual header": CLEAN.replace("source,target", "who,whom"),
    "column order": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.split()),
    "pandas index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.split())),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "some trailing delimiters": CLEAN.replace("2\n", "2,\n"),
    "repeated header": CLEAN.replace("007,7", "source,target,weight\n007,7"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "quoted tsv": "".join('"' + line.replace(",", '"\t"') + '"\n' for line in CLEAN.split()),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "markdown": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_files_result(form, write):
    assert read(write(SAME[form])) == EXPECTED


def test_parquet_and_xlsx(tmp_path):
    rows = [[*pair, weight] for pair, weight in EXPECTED.items()]
    columns = dict(zip(("source", "target", "weight"), zip(*rows, strict=True), strict=True))
    pyarrow.parquet.write_table(pa.table(columns), "edges.parquet")
    book = openpyxl.Workbook()
    for row in [["A title"], [], list(columns), *rows]:
        book.active.append([None, *row])
    book.save("edges.xlsx")
    assert read("edges.parquet") == read("edges.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (("Müller", "Straße"), "cp1252"),
        (("Søren", "François"), "cp1252"),
        (("O\u2019Neil", "Núñez"), "cp1252"),
        (("Москва", "Киев"), "cp1251"),
        (("Łódź", "Gdańsk"), "cp1250"),
        (("北京", "上海"), "gbk"),
        (("台北", "高雄"), "big5"),
        (("Αθήνα", "Πάτρα"), "cp1253"),
        (("Diyarbak\u0131r", "Eskişehir"), "cp1254"),
        (("القاهرة", "دمشق"), "cp1256"),
        (("é", "+AGE-"), "utf-8"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 50_000])
def test_code_pages_even_far_down_a_file(names, encoding, plain_rows, write):
    text = "source,target\n" + "n1,n2\n" * plain_rows + ",".join(names)
    path = write(text.encode(encoding))
    assert names in read(path, encoding=encoding)
    if encoding in ("cp1252", "utf-8") or (not plain_rows and encoding != "cp1250"):
        assert names in read(path)


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_names_are_exact(delimiter, write):
    names = ["nan", "null", "007", "7", "1" * 20, '"heroes" (album)', "#metoo", "a\x85b", '5" disk']
    names += ['"heroes"', "heroes", '"open'] * (delimiter == "\t")
    text = "source,target\n" + "".join(f"{name},hub\n" for name in names)
    assert set(read(write(text.replace(",", delimiter)))) == {(name, "hub") for name in names}


def test_a_first_row_of_hashtags_or_heading_words_is_data_when_they_recur(write):
    assert len(read(write("#metoo,#timesup\n#timesup,#news\n"))) == 2
    assert len(read(write("from,to\nto,be\nbe,from\n"))) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# note\nsource,target\n\na,b\nc\nd,e\n", "line 5"),
        ("a b,c\nc,a b\nd e\n", "line 3"),
        ("a,b\nb,c,1\nc,a,1\nd,a,2\n", "line 2"),
        ("a,b,1\n\nb,c,-2\n", "line 3: the weight '-2'"),
        ("a,b,1\nb,c,nan\nc,a,1\n", "line 2: the weight 'nan'"),
        ("a,b,1\nb,c,1e99\n", "line 2"),
        ('source,target,weight\n"x\ny",b,1\nb,c,lots\n', "line 4: the weight 'lots'"),
        ("source,target\na,b\nc,\n", "line 3: the target"),
        ("a;b;1,234\nb;c;2\n", "dataset.decimal"),
        ("a b 1,5\nb c 2,5\n", "dataset.delimiter"),
        ("cat,dog\nup,down\n", "dataset.header"),
        ("#one,#two\nup,down\ndown,up\n", "dataset.skip_rows"),
        ("source,target\n", "no rows"),
        ("", "empty"),
        ("a\nb\na\n", "source and a target"),
    ],
)
def test_bad_or_ambiguous_files_name_the_cause(text, message, write):
    with pytest.raises(UserError, match=message):
        read(write(text))


def test_keys_settle_what_is_ambiguous(write):
    assert read(write("a;b;1,234\nb;c;2\n"), decimal=",")["a", "b"] == pytest.approx(1.234)
    assert read(write("a;b;1,234\nb;c;2\n"), decimal=".")["a", "b"] == 1234
    assert read(write("a b 1,5\nb c 2,5\n"), delimiter="space")["a", "b"] == 1.5
    assert len(read(write("cat,dog\nup,down\n"), header="false")) == 2
    assert len(read(write("#one,#two\nup,down\ndown,up\n"), skip_rows=0)) == 3
    depth = write("source,target,depth\na,b,3\n")
    assert read(depth) == {("a", "b"): 1}
    assert read(depth, **{"columns.weight": "Depth"}) == {("a", "b"): 3}


names = st.text(
    st.characters(exclude_categories=("Cc", "Cs", "Z")) | st.sampled_from(' ,;"#'), min_size=1
)


@given(
    st.lists(st.tuples(names, names), min_size=1, max_size=8), st.sampled_from(",;"), st.booleans()
)
def test_whatever_a_csv_writer_wrote_comes_back(rows, delimiter, quote_all):
    rows = [(f"a{source}".strip(), f"{target}z".strip()) for source, target in rows]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows([("source", "target"), *rows])
    table = parse_table(text.getvalue(), "t", Reading(SOURCE + TARGET, name_columns=2))
    assert list(zip(*(column.to_pylist() for column in table.columns), strict=True)) == rows


def test_an_archive_that_expands_too_far_is_refused(write, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")  # megabytes
    with pytest.raises(UserError, match=r"Unpacking .* GB"):
        read(write(gzip.compress(b"a,b\n" * 10**7, 1)))
