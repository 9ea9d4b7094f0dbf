import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_rel

import embedlab
from embedlab.studies.significance import tied_with_best

SMALL = ["dataset=generated", "dataset.nodes=200", "dataset.edges=800", "trainer.epochs=15"]


def table(write, rows, *overrides, **keys):
    columns = {"A_1": {"overrides": ["runs=3"], "latex": "$A_1$"}}
    content = {"title": "50% off", "overrides": SMALL, "columns": columns, "rows": rows} | keys
    return embedlab.reproduce(
        f"table={write(json.dumps(content), 't.yaml')}", *overrides, "output_dir=t"
    )


def test_ties_follow_the_paired_test_with_holms_correction():
    best = np.array([1.0, 5, 9, 13])
    worse = best + np.array([0.5, 1, 1.5, 2])
    assert 0.025 < ttest_rel(best, worse).pvalue < 0.05  # unpaired, it would be far from that
    clearly = best + np.array([1, 1.1, 0.9, 1])
    assert tied_with_best([{0: best}, {0: worse}], 0) == (set(), set())
    assert tied_with_best([{0: best}, {0: worse}, {0: worse}], 0) == ({1, 2}, set())
    assert tied_with_best([{0: best}, {0: worse}, {0: clearly}], 0) == (set(), set())
    assert tied_with_best([{0: best}, {0: best}, {0: worse[:1]}], 0) == ({1}, {2})


def test_seeds_on_one_split_count_once():
    steady = {0: [1.0] * 50, 1: [2.0] * 50}, {0: [1.1] * 50, 1: [2.5] * 50}
    assert tied_with_best(steady, 0) == ({1}, set())


def test_bold_cells_mean_ranks_and_marked_latex(write):
    rows = {
        "Good_1": {"overrides": ["model.lr=0.05"]},
        "Again": {"overrides": ["model.lr=0.050"], "latex": r"\emph{Again}"},
        "Still": {"overrides": ["model.lr=1e-9"]},
    }
    result = table(write, rows, mean_rank=True)
    assert [cell.bold for cell in result.cells] == [True, True, False]
    assert result.mean_ranks() == {"Good_1": 1.5, "Again": 1.5, "Still": 3}
    tex, caption, text = (
        Path("t", n).read_text("utf-8") for n in ("table.tex", "caption.tex", "table.md")
    )
    assert "$A_1$ & mean rank" in tex and r"Good\_1 & \textbf{" in tex and r"\emph{Again}" in tex
    assert caption.startswith(r"\caption{50\% off.") and "paired t-test" in caption
    assert text.count("**") == 4 and "Holm" in text
    assert embedlab.write_report("t").read_text("utf-8").count("<b>") == 2


def test_a_users_network_is_set_beside_quoted_rows(write):
    rows = {"Tuned": {"overrides": ["model=gat"], "published": [0.9]}}
    beside = "beside=GraphSAGE", "beside.model.hidden=4", "beside.trainer.epochs=2"
    quoted, own = table(
        write, rows, *beside, "quote=true", overrides=[*SMALL, "model.heads=2"]
    ).cells
    assert (quoted.ours, own.row, own.runs) == (None, "GraphSAGE", 3)
    (run,) = map(embedlab.load, Path("t/runs").iterdir())
    assert run.config["model"]["hidden"] == 4 and run.config["dataset"]["nodes"] == 200


@pytest.mark.parametrize("each_split", [False, True])
def test_a_row_may_name_a_search(each_split, write):
    row = {"search": "auto", "each_split": each_split, "overrides": ["runs=1", "task.splits=2"]}
    result = table(write, {"Tuned": row}, "trials=2", "trainer.epochs=2")
    searches = [json.loads(path.read_text()) for path in Path("t/searches").glob("*/study.json")]
    assert [len(search["rows"]) for search in searches] == [2] * (1 + each_split)
    assert result.cells[0].runs == 2 and "2 trials per cell" in result.notes()[0]
