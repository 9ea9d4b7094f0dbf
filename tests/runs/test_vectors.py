import csv
import json

import numpy as np
import pyarrow.parquet
import pytest

from embedlab import UserError
from embedlab.cli.main import main
from support import communities

NAMES = ["a b", "a_b", "a  b", "=1+1", "007", 'say "hi", ok', "tab\there", "名字", "-5"]


@pytest.fixture
def run(train):
    data = communities(9, degree=9)
    data.names = NAMES
    return train("model=deepwalk", "model.dim=5", "model.subsample=0", data=data)


def test_similar_ranks_by_cosine(run, capsys):
    unit = run.embeddings / np.linalg.norm(run.embeddings, axis=1, keepdims=True)
    order = np.argsort(-unit @ unit[4])[1:4]
    main(["similar", str(run.folder), "007", "--top", "3", "--json"])
    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [answer["name"] for answer in answers] == [NAMES[row] for row in order]
    assert [answer["score"] for answer in answers] == pytest.approx(unit[order] @ unit[4], abs=1e-6)
    with pytest.raises(UserError, match='Did you mean \'say "hi"'):
        run.similar("Say hi okk")


def test_word2vecs_text_format_has_distinct_names_without_spaces(run):
    header, *lines = run.export("word2vec", "vectors.txt").read_text("utf-8").splitlines()
    rows = [line.split(" ") for line in lines]
    assert tuple(map(int, header.split())) == run.embeddings.shape
    assert [row[0] for row in rows[:3]] == ["a_b_", "a_b", "a__b"]
    np.testing.assert_array_equal(np.array([row[1:] for row in rows], "f"), run.embeddings)


def test_projector_files_match_row_for_row(run):
    folder = run.export("projector")
    np.testing.assert_array_equal(np.loadtxt(folder / "vectors.tsv", "f"), run.embeddings)
    lines = (folder / "metadata.tsv").read_text("utf-8").splitlines()
    assert lines == [name.replace("\t", "\\t") for name in NAMES]


def test_csv_guards_formulas_and_other_formats_are_exact(run):
    with run.export(out="v.csv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    assert [row[0] for row in rows] == [name.replace("=", "'=") for name in NAMES]
    np.testing.assert_array_equal(np.array([row[1:] for row in rows], "f"), run.embeddings)
    names, *columns = pyarrow.parquet.read_table(run.export("parquet")).to_pydict().values()
    arrays = np.load(run.export("npz"))
    assert names == arrays["names"].tolist() == NAMES
    np.testing.assert_array_equal([np.array(columns).T, arrays["embeddings"]], [run.embeddings] * 2)


def test_exports_spare_the_run_and_serve_the_gcn(run, train):
    with pytest.raises(UserError, match="part of a run"):
        run.export("csv", run.folder / "metrics.json")
    assert int(train(data=communities()).similar(5, 1)[0]["name"]) % 3 == 2
    with pytest.raises(UserError, match="no embeddings"):
        train("model=label_propagation", data=communities()).export()
