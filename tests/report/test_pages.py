"""What each kind of page says and draws. tests/system/test_browser.py operates them."""

import html
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import embedlab
from embedlab import UserError
from embedlab.report import importance, naming, run_page
from embedlab.report.gallery import Gallery
from embedlab.report.page import Image
from embedlab.report.study_figures import NOISE, score_against
from support import ROOT, communities, measured, reviews, reviews_file, tastes

SMALL = "dataset=generated", "dataset.nodes=99", "trainer.epochs=3", "trainer.device=cpu"


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The figures by name. Rendering them, or the map, would take most of the time."""
    figures = {}

    def embed(gallery, name, figure):
        figures[name] = figure
        return Image("data:,", name)

    monkeypatch.setattr(Gallery, "embed", embed)
    monkeypatch.setattr(run_page, "choose_points", lambda *_: None)
    return figures


def text_of(folder, **options):
    page = embedlab.write_report(folder, **options).read_text("utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<.*?>", " ", page)).split())


def test_training_and_validation_share_a_chart_that_marks_the_kept_epoch(train, drawn):
    run = train("model=mlp", *SMALL, "trainer.epochs=9", "model.lr=1", "runs=2")
    assert text_of(run.folder).startswith("mlp on generated")
    seed = run.history[run.metrics["best"]["seed"]]
    lines = {line.get_label(): line for line in drawn["learning_curves"].axes[0].lines}
    assert lines["training"].get_ydata().tolist() == seed["history"]["loss"]
    assert lines["validation"].get_ydata().tolist() == seed["history"]["val_loss"]
    assert lines[f"kept: {seed['kept_epoch']}"].get_xdata()[0] == seed["kept_epoch"]


def test_a_text_run_has_its_typed_names_weights_and_roc_curve(train, drawn):
    # This word is in most texts, and leans only a little to one class.
    rows = [(x + " often" * (n % 10 not in (0, 2, 3)), y) for n, (x, y) in enumerate(reviews())]
    run = train("model=embedding_bag", *reviews_file(rows), "trainer.epochs=1")
    text, (ngram, weight) = text_of(run.folder), run.details["ngrams"][1][0]
    assert text.startswith("embedding_bag on reviews.csv") and f"{ngram} {weight:+.3f}" in text
    assert "c1x" in ngram and "baseline on test: the commonest class" in text
    assert drawn.keys() == {"confusion", "roc"}  # one epoch makes no curve
    assert run.details["roc"][0]["auc"] == pytest.approx(run.metrics["test"]["auc"]["mean"])
    again = train(f"config={run.folder / 'config.yaml'}")
    assert text_of(again.folder).startswith("embedding_bag on reviews.csv")


def test_a_warning_does_not_give_away_a_folder():
    warning = "{}a.csv: read as Big5, which gives 1 / 2 and/or 3/4"
    for folder in ("/home/ann/my data/", "C:\\Users\\ann\\"):
        assert naming.without_folders(warning.format(folder)) == warning.format("")
    assert [naming.shown(v) for v in ("/home/ann/e.csv", "price/kg")] == ["e.csv", "price/kg"]
    shown = naming.shown_side_by_side(["/ann/v1/e.csv", "/ann/v2/e.csv", "", [1]])
    assert shown == ["v1/e.csv", "v2/e.csv", "", "[1]"]


def test_a_regression_plots_its_test_part(train, drawn):
    run = train("task=regress", "trainer.epochs=3", data=measured(100))
    assert "Predicted against true values" in text_of(run.folder)
    true, predicted = drawn["predicted"].axes[0].collections[0].get_offsets().T
    rmse = np.mean((true - predicted) ** 2) ** 0.5
    assert rmse == pytest.approx(run.metrics["test"]["rmse"]["mean"], rel=1e-4)


def test_a_link_run_has_a_roc_curve_and_says_what_auc_average_is(train, drawn):
    run = train("task=link", "trainer.epochs=2", data=communities(100))
    title = "auc with (u + v) / 2 as the edge feature [auc_average]"
    assert title in text_of(run.folder) and title in " ".join(run.summary)
    x, y = drawn["roc"].axes[0].lines[1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(run.metrics["test"]["auc"]["mean"], abs=1e-3)


def test_a_recommender_shows_its_offers(train):
    text = text_of(train("model=ease", data=tastes()).folder)
    assert "Recommendations" in text and "baseline on test: popularity" in text


def test_a_search_numbers_its_trials_alike_and_its_command_trains_the_winner(drawn):
    search = embedlab.tune(*SMALL, "trials=4", "final_runs=1", "hydra/launcher=basic")
    stored = json.loads((path := search.folder / "study.json").read_text())
    rows = stored["rows"]
    for row, number in zip(rows, (3, 0, 2, 1), strict=True):
        row["trial"] = number
    rows[-1] |= {"state": "pruned", "score": None}
    path.write_text(json.dumps(stored))

    text = text_of(search.folder)
    assert text.startswith("Search: gcn on generated") and "Trial 3 was best" in text
    dots, star = (marks.get_offsets().tolist() for marks in drawn["progress"].axes[0].collections)
    assert dots == sorted([row["trial"], row["score"]] for row in rows[:3])
    assert star == [[3, rows[0]["score"]]]
    assert all(f" {row['trial']} {row['score']:.4f} " in text for row in rows[:3])
    assert "score_against_model.lr" in drawn and '"' not in text
    command = re.search("embedlab train (.*?) The winner", text)[1]
    assert embedlab.train(*shlex.split(command)).metrics["test"] == search.winner.metrics["test"]


@pytest.mark.parametrize("effect", [0, 0.1])
def test_a_setting_is_credited_only_beyond_noise(effect, drawn):
    rng = np.random.default_rng(0)
    settings = [{"a": a, "b": b} for a in range(3) for b in range(3)]
    of_splits = rng.normal(0, 0.5, 4)  # large, but the same for all settings
    values = [of_splits + effect * s["b"] + rng.normal(0, 0.01, 4) for s in settings]
    noise, scores = importance.noise_of_sweep(values), np.mean(values, 1)
    assert noise.variance**0.5 == pytest.approx(0.005, rel=0.3)
    section = importance.importance_section(settings, scores, noise, "runs", Gallery(Path(), "png"))
    if effect:
        axes = drawn["importance"].axes[0]
        names = [label.get_text() for label in axes.get_yticklabels()]
        shares = dict(zip(names, (bar.get_width() for bar in axes.patches), strict=True))
        assert shares["b"] > 0.9 and shares[NOISE] < 0.02
    else:
        assert not drawn and "None can be shown to matter" in section.notes[0]


@pytest.mark.parametrize(
    ("fresh", "scores", "verdict"),
    [
        ([0.79, 0.78, 0.80], [0.76, 0.78, 0.80, 0.82], "too few runs to be sure"),
        ([0.79, 0.78, 0.80], [0.78, 0.79, 0.80, 0.79], "None can be shown to matter"),
        ([0.79, 0.78, 0.80], [0.50, 0.60, 0.70, 0.80], "feature importances"),
        ([0.79, 0.79, 0.79], [0.78, 0.79, 0.80, 0.79], "cannot be told from noise"),
        ([0.79, 0.78, 0.80], [0.79] * 4, "all the scores are equal"),
    ],
)
def test_a_search_judges_its_settings_by_the_winners_seeds(fresh, scores, verdict):
    history = [
        {"split": 0, "seed": seed, "val": {"auc": [score]}, "history": {"loss": [seed]}}
        for seed, score in enumerate(fresh)
    ]
    noise = importance.noise_of_search(history, "auc", 1)
    assert noise is None or noise == pytest.approx((1e-4, 2))
    assert not importance.no_noise(history) and importance.no_noise(history[:1] * 2)
    settings, gallery = [{"a": a} for a in range(4)], Gallery(Path(), "png")
    section = importance.importance_section(settings, scores, noise, "final_runs", gallery)
    assert verdict in section.notes[0]


@pytest.mark.parametrize("numbers", [np.logspace(-6, -2, 8), np.linspace(0, 0.8, 8)])
def test_a_winner_that_is_no_number_has_its_place_among_numbers(numbers):
    axes = score_against("decay", ["auto", *numbers], [0.9] + [0.8] * 8, "auc").axes[0]
    ((x, y),) = axes.collections[1].get_offsets()
    ticks = {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()}
    assert (x, y) == (ticks["auto"], 0.9) and axes.get_xlim()[0] < x < numbers[0]


def test_the_command_is_written_as_it_was_typed(write):
    write("# @package _global_\ndefaults: [gcn, _self_]", "conf/model/mine.yaml")
    typed = "--config-dir", "conf", "model=mine", *SMALL, "seed=1,2"
    sweep = embedlab.sweep(*typed, "hydra/launcher=basic")
    text = text_of(sweep.folder)
    assert (
        f"embedlab train -m --config-dir {Path('conf').absolute()} {' '.join(typed[2:])} " in text
    )
    assert text.startswith("Sweep: mine on generated")


def test_a_sweep_of_single_runs_credits_nothing_and_its_runs_can_be_compared(train, drawn):
    sweep = embedlab.sweep(*SMALL, "model.hidden=2,40", "hydra/launcher=basic")
    text, hidden = text_of(sweep.folder), sweep.rows[0]["setting"]["model.hidden"]
    assert text.startswith("Sweep: gcn on generated") and "cannot be told from noise" in text
    assert f"embedlab train {' '.join(SMALL)} model.hidden={hidden} " in text

    runs = [embedlab.load(folder) for folder in sorted(sweep.folder.glob("runs/*"))]
    folders = [run.folder for run in runs]
    text = text_of(folders, out="compared")
    assert all(f"{run.metrics['test']['accuracy']['mean']:.4f}" in text for run in runs)
    assert text.endswith("model.hidden 2 40") and "model.lr" not in text
    assert len(drawn["learning_curves"].axes[0].lines) == 4 and "cannot be compared" not in text
    for other, warning in (("task.split_seed=1", "splits"), ("dataset.nodes=98", "data")):
        assert f"different {warning}" in text_of([*folders, train(*SMALL, other).folder])
    with pytest.raises(UserError, match="its own report"):
        embedlab.write_report(folders, out=folders[0])
    with pytest.raises(UserError, match="is a study"):
        embedlab.write_report([folders[0], sweep.folder])


def test_what_the_first_release_stored_has_pages():
    shutil.unpack_archive(ROOT / "tests/released/format1.zip")
    assert text_of("finished/embedding_bag").startswith("embedding_bag on")
    assert "embedlab train config=" in text_of("tune") and "train config=" in text_of("sweep")
    assert "Results" in text_of("reproduce")
    assert "Settings that differ" in text_of(["finished/gcn", "finished/sgc"])
