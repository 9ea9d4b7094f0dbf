import json
import shutil

import pandas as pd
import pytest

from embedlab import UserError
from support import load_dataset

ROWS = [("Très bien, really", "pos"), ("so… dull", "neg"), ('a "fine" film', "pos")]
GOOD, BAD = "\n".join(x for x, y in ROWS if y == "pos"), ROWS[1][0]
LAYOUTS = {
    "csv": {
        "a.csv": 'Label,Review\npos,"Très bien, really"\nneg,so… dull\npos,"a ""fine"" film"\n'
    },
    "tsv without a header": {"a.tsv": "".join(f"{x}\t{y}\n" for x, y in ROWS)},
    "json lines": {"a.jsonl": "\n".join(json.dumps({"text": x, "label": y}) for x, y in ROWS)},
    "json": {"a.json": json.dumps([{"Text": x, "Label": y} for x, y in ROWS], indent=1)},
    "fasttext": {"a.txt": "".join(f"__label__{y} {x}\n" for x, y in ROWS)},
    "folders": {f"a/{y}/{n}.txt": x for n, (x, y) in enumerate(ROWS)}
    | {"a/unsup/0.txt": "?", "a/pos/.DS_Store": "?"},
    "files by name": {"a/pos.txt": GOOD, "a/neg.txt": BAD, "a/README": "?"},
    "files by ending": {"a/all.pos": GOOD, "a/all.neg": BAD},
    "parallel": {
        "a/reviews.txt": "\n".join(x for x, _ in ROWS),
        "a/labels.txt": "pos\nneg\npos\n\n",
    },
}


def rows_of(data, part=None):
    rows = range(len(data.texts)) if part is None else data.partition[part]
    return sorted((data.texts[row], data.classes[data.labels[row]]) for row in rows)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_every_layout_gives_the_same_texts(layout, encoding, write):
    for name, text in LAYOUTS[layout].items():
        write(text.replace("\n", "\r\n").encode(encoding), name)
    assert rows_of(load_dataset("texts", path=name.partition("/")[0])) == sorted(ROWS)


def test_a_test_file_and_texts_of_several_lines(write):
    train = write('text,label\n"one\n\ntwo",a\nthree,b\n')
    data = load_dataset("texts", path=train, test=write("__label__b four\n"))
    assert rows_of(data, 0) == [("one\n\ntwo", "a"), ("three", "b")]
    assert rows_of(data, 2) == [("four", "b")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__label__a x\ny\n", "line 2 has no label"),
        ("My texts\n__label__a x, y\n__label__b y, z\n", "dataset.skip_rows=1"),
        ('{"text": "x", "label": 1}\n{"text": \n', "line 2"),
        ("text,a,b\nsome words,1,2\nmore words,3,4\n", "dataset.columns.label"),
        ("text,label,split\nx,a,train\ny,b,test\n", "no training text has the label 'b'"),
    ],
)
def test_bad_files_name_the_cause(text, message, write):
    with pytest.raises(UserError, match=message):
        load_dataset("texts", path=write(text))


def test_parallel_files_must_match(write):
    with pytest.raises(UserError, match="line for line"):
        load_dataset("texts", path=write("a\nb\nc\n"), labels=write("x\ny\n"))


def test_imdbs_archive_and_folder_agree_and_unsup_has_no_label(write):
    for name in (
        "train/pos/0_9",
        "train/neg/0_1",
        "train/unsup/0_0",
        "test/pos/1_8",
        "train/urls_pos",
    ):
        kept = write(f"é {name}", f"aclImdb/{name}.txt")
    archive = shutil.make_archive("imdb", "gztar", ".", "aclImdb")
    packed, unpacked = (load_dataset("imdb", path=path) for path in (archive, "aclImdb"))
    assert packed.fingerprint() == unpacked.fingerprint() and packed.classes == ["neg", "pos"]
    assert rows_of(packed, 2) == [("é test/pos/1_8", "pos")] and kept.exists()
    assert packed.unlabelled == ["é train/unsup/0_0"]


def test_columns_are_guessed_only_where_their_values_agree(write):
    def load(header, row):
        return load_dataset("texts", path=write(header + "".join(map(row, range(12)))))

    data = load("", lambda n: f"hi {n},{('a long greeting', 'a long farewell')[n % 2]}\n")
    assert (data.texts[0], len(data.classes)) == ("hi 0", 2)
    for header, row in (
        ("id,text\n", lambda n: f"{n},some words {n}\n"),
        ("headline,blurb,label\n", lambda n: f"a b c {n},longer words than {n},{n % 2}\n"),
    ):
        with pytest.raises(UserError, match=r"dataset\.columns\.text"):
            load(header, row)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("-1 0 1", "-1 0 1"), ("0 1 2 -1 NA", "0 1 2"), ("0 1 1.0", "0 1"), ("a b N/A", "a b")],
)
def test_marks_of_no_label_and_a_scale_of_sentiment(labels, classes, write):
    path = write("text,label\n" + "".join(f"some words,{label}\n" for label in labels.split()))
    assert load_dataset("texts", path=path).classes == classes.split()


def test_labels_that_differ_in_case_are_counted(write, capsys):
    load_dataset("texts", path=write("text,label\none,Pos\ntwo,pos\nthree,neg\n"))
    assert "1 label kept apart from a lookalike" in capsys.readouterr().err


@pytest.mark.parametrize("labels", ["0 1", "NUM:dist LOC:city", "positive negative"])
@pytest.mark.parametrize("header", ["", "label text\n"])
def test_a_label_a_space_and_a_text(labels, header, write):
    rows = [(f"{'so , ' * n}is {n} positive or not", labels.split()[n % 2]) for n in range(6)]
    path = write(header + "".join(f"{label} {text}\n" for text, label in rows), "a.train")
    data = load_dataset("texts", path=path, val=write(f"{rows[0][1]} alone\n", "a.dev"))
    assert rows_of(data, 0) == sorted(rows) and rows_of(data, 1) == [("alone", rows[0][1])]


@pytest.mark.parametrize(
    "lines",
    [
        ["One fine day, it rained.", "Then it stopped.", "We went out, and so did they."],
        ["What is it, and how ?", "How so, or what ?"] * 30,
    ],
)
def test_plain_lines_have_no_labels(lines, write):
    data = load_dataset("texts", path=write("\n".join(lines), "corpus.txt"))
    assert (data.texts, data.classes) == (lines, [])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("__label__a __label__é one\n__label__é two\n", {}),
        ('{"text": "one", "label": ["a", "é"]}\n{"text": "two", "label": ["é"]}', {}),
        ("text,label\none,\"['a', 'é']\"\ntwo,['é']\n", {}),
        ("text,label\none,a / é\ntwo,é\n", {"label_separator": "/"}),
    ],
)
def test_several_labels_a_text(text, keys, write):
    data = load_dataset("texts", path=write(text), **keys)
    assert (data.texts, data.classes) == (["one", "two"], ["a", "é"])
    assert data.labels.tolist() == [[True, True], [False, True]]


@pytest.mark.parametrize(
    "row", ["Model S{n},some words {n},{y}", "play song {n},{y}", "{y}::some words {n}"]
)
def test_a_table_is_not_taken_for_lines(row, write):
    header = "Product name,text,label\n" * row.startswith("Model")
    rows = (row.format(n=n, y="xy"[n % 2]).replace("play", "ab"[n % 3 > 0]) for n in range(60))
    path = write(header + "\n".join(rows), "table.txt")
    assert load_dataset("texts", path=path).classes == ["x", "y"]


def test_each_part_can_have_its_own_layout(write):
    write("text,label\nvery good,pos\nvery bad,neg\n", "parts/train.txt")
    write("pos so very , very good\n", "parts/test.txt")
    assert rows_of(load_dataset("texts", path="parts"), 2) == [("so very , very good", "pos")]
    with pytest.raises(UserError, match="test texts have no labels"):
        load_dataset("texts", path="parts", test=write("Just some words here.\nMore.", "b.txt"))


def test_lists_of_labels_in_a_frame(train):
    frame = pd.DataFrame({"text": ["one", "two"] * 9, "label": [["a", "b"], ["b"]] * 9})
    frame.to_parquet("tags.parquet")
    assert load_dataset("texts", path="tags.parquet").labels[:2].tolist() == [[1, 1], [0, 1]]
    run = train("model=embedding_bag", "dataset=texts", "trainer.epochs=1", data=frame)
    assert run.classes == ["a", "b"]


def test_a_tar_archive_is_read_if_one_file_in_it_holds_the_texts(write):
    for name, text in {
        "readme.txt": "?",
        "a.id": "7\n8\n",
        "a.txt": LAYOUTS["fasttext"]["a.txt"],
    }.items():
        write(text, f"packed/{name}")
    data = load_dataset("texts", path=shutil.make_archive("one", "gztar", "packed"))
    assert rows_of(data) == sorted(ROWS)
    write("__label__pos more\n", "packed/b.txt")
    with pytest.raises(UserError, match="Unpack it"):
        load_dataset("texts", path=shutil.make_archive("two", "gztar", "packed"))
