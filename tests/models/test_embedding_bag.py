import io
import json
import math
import subprocess
import sys
from itertools import count, islice

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

import embedlab
from embedlab.cli.main import main
from embedlab.kernels.entries import RowPicker
from embedlab.models.text.bag_setup import safe_batch_size
from embedlab.models.text.text_batches import TextBatches
from embedlab.runs import files
from embedlab.tasks.calibration import calibration_error
from support import build_model, load_dataset, reviews, reviews_file, splits_of

BAG = "model=embedding_bag"


@pytest.fixture
def run(train):
    return train(BAG, *reviews_file(reviews(600, classes=3)))


def test_many_classes_and_odd_texts(run, write, capsys, monkeypatch):
    assert run.metrics["test"]["accuracy"]["mean"] > 0.95
    texts = ["", "never seen", "c2x1\nc2x2", "\ud800", "C0X3<br />"]
    answers = run.predict(texts)
    assert [answer["input"] for answer in answers] == texts
    assert all(1 / 3 <= answer["probability"] <= 1 for answer in answers)
    assert [answers[2]["label"], answers[4]["label"]] == ["c2", "c0"]

    content = "c1x1\r\n\r\nc2x1\r\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    for source in (write(content.encode("utf-16")), "-"):
        main(["predict", str(run.folder), "--json", "--file", str(source)])
        lines = capsys.readouterr().out.splitlines()
        assert [json.loads(line)["input"] for line in lines] == ["c1x1", "", "c2x1"]


def test_prediction_streams(run):
    endless = (f"c1x{number % 5}" for number in count())
    assert {answer["label"] for answer in islice(run.predictions(endless), 9)} == {"c1"}


def test_explanations_add_up_to_the_score(train):
    run = train(BAG, *reviews_file(), "model.bias=false", "trainer.epochs=1")
    (answer,) = run.predict("w1 c0x2 w3", explain=True)
    assert answer["ngrams"][0][0] == "c0x2"
    odds = answer["probability"] / (1 - answer["probability"])
    assert sum(weight for _, weight in answer["ngrams"]) == pytest.approx(math.log(odds), rel=1e-3)


def test_held_out_texts_reach_neither_vocabulary_nor_weights(train, write):
    first, second = (
        train(BAG, *reviews_file(), f"dataset.test={write(f'__label__c0 {text}')}")
        for text in ("secret secret", "c1x1 w1")
    )
    assert "secret" not in first.names
    for name, array in first.weights.items():
        np.testing.assert_array_equal(array, second.weights[name])


def test_row_updates_equal_autograds_sgd(train):
    recipe = "experiment=imdb_sum_bag", *reviews_file(), "model.batch_size=7", "model.dim=8"
    fast, plain = train(*recipe), train(*recipe, "model.table_lr=null")
    np.testing.assert_allclose(fast.embeddings, plain.embeddings, atol=1e-5)


def test_padding_counts_in_the_mean_but_is_never_exported(train):
    recipe = "experiment=imdb_mean_pool", "model.max_tokens=4", *reviews_file()
    (split,) = splits_of(load_dataset("texts", path="reviews.csv"), *recipe)
    model = build_model(split, *recipe)
    table = model.bag.weight
    pooled = (table[model.features.words.index("w1")] + table[-2] + 2 * table[-1]) / 4
    torch.testing.assert_close(model.logits(["w1, strange"])[0, 1:], model.head(pooled))
    lines = (train(*recipe).export("projector") / "metadata.tsv").read_text().split()
    assert sorted(lines) == sorted(f"w{n}" for n in range(50))


def test_phrases_are_learned_in_a_few_steps(train):
    run = train("experiment=phrases_sum_bag", "runs=5")
    assert np.median([seed["history"]["loss"][-1] for seed in run.history]) < 0.001


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "setting",
    ["dim=1", "ngrams=3", "pooling=mean", "hidden=4", "loss=squared", "bias=false", "pad=true"],
)
def test_a_saved_run_answers_as_its_model_does(train, classes, setting):
    settings = f"model.{setting}", "model.max_tokens=9", "trainer.epochs=2"
    run = train(BAG, *reviews_file(reviews(90, classes)), *settings)
    texts = ["c0x1 w3", "", "unheard of", "c1x2 c0x1 w7 w7"]
    answers = run.predict(texts, top=classes)
    expected = run.model.logits(texts).softmax(1).sort(descending=True).values.flatten()
    assert [answer["probability"] for answer in answers] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("hidden", ["null", 2])
def test_an_empty_vocabulary_still_answers(train, hidden):
    rows = reviews_file([("!" * (1 + row), "ab"[row % 2]) for row in range(20)])
    run = train(BAG, *rows, "model.punctuation=false", f"model.hidden={hidden}")
    assert run.predict("anything")[0]["probability"] == pytest.approx(0.5, abs=0.05)


def test_the_default_model_answers_without_torch(run):
    code = "import embedlab as e, sys; e.load(sys.argv[1]).predict(1); exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, run.folder]).returncode == 0


def test_a_table_that_is_too_short_is_never_read_past_its_end(run):
    weights = run.weights | {"bag.weight": run.weights["bag.weight"][:3]}
    files.write_arrays(run.folder / files.WEIGHTS, weights)
    with pytest.raises(embedlab.UserError, match="do not fit"):
        embedlab.load(run.folder).predict("c1x2 w3")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    "setting", ["table_lr=0.15", "table_lr=null", "loss=squared model.table_lr=0.1"]
)
def test_rows_picked_on_the_device_train_as_slices_do(train, device, setting, monkeypatch):
    settings = (
        BAG,
        *reviews_file(reviews(classes=3)),
        *f"model.{setting} model.batch_size=48".split(),
    )
    expected, start = train(*settings), TextBatches.__init__

    def as_on_a_gpu(batches, matrix, labels, device):
        start(batches, matrix, labels, device)
        batches.pick = RowPicker(matrix, np.ones(len(labels)), device)
        batches.pick.padded = True

    monkeypatch.setattr(TextBatches, "__init__", as_on_a_gpu)
    losses = train(*settings, f"trainer.device={device}").history[0]["history"]["val_loss"]
    assert losses == pytest.approx(expected.history[0]["history"]["val_loss"], rel=1e-3)


def test_batches_stop_growing_before_they_cost_accuracy():
    def batch_size(words):
        rows = np.arange(200_000)
        texts = csr_array((np.ones(len(rows), "f"), (rows, rows % words)))
        return safe_batch_size(texts, 0.15, "hinge")

    assert batch_size(words=2) == 32 and batch_size(words=997) == 500


def test_a_misspelt_word_is_known_by_its_characters(train):
    rows = [(f"w{n % 7} {('wonderful', 'ужасный')[n % 2]}", "ab"[n % 2]) for n in range(200)]
    run = train(BAG, *reviews_file(rows))
    answers = run.predict(["w1 wonderfull", "w1 ужасная"], explain=True)
    assert [(a["label"], a["ngrams"][0][0]) for a in answers] == [
        ("a", "wonderfull"),
        ("b", "ужасная"),
    ]


def test_there_is_a_dimension_for_each_of_many_classes(train):
    run = train(BAG, *reviews_file(reviews(1600, classes=40)), "trainer.epochs=4")
    assert run.embeddings.shape[1] == 48 and run.metrics["test"]["accuracy"]["mean"] > 0.9


@pytest.mark.parametrize("several", [False, True])
def test_probabilities_say_how_often_an_answer_is_right(several, train, write):
    is_flipped = np.random.default_rng(0).random(4000) < 0.25
    lines = (
        f"__label__c{(n + flipped) % 2} {'__label__x' * (several and n % 9 == 0)} w{n % 2} n{n}\n"
        for n, flipped in enumerate(is_flipped)
    )
    run = train(BAG, "dataset=texts", f"dataset.path={write(''.join(lines))}", "task.val=0.3")
    answers = run.predict(["w0 n999999", "w1 n999999"])
    assert [answer["label"] for answer in answers] == ["c0", "c1"]
    assert [answer["probability"] for answer in answers] == pytest.approx([0.75] * 2, abs=0.07)
    assert run.metrics["test"]["calibration_error"]["mean"] < 0.07


def test_the_calibration_error_is_the_gap_within_each_bin():
    logits = torch.tensor([[0.9, 0.1]] * 4 + [[0.4, 0.6]] * 4).log()
    labels = torch.tensor([0, 0, 1, 1, 1, 1, 1, 1])
    assert calibration_error(logits, labels) == pytest.approx((0.4 + 0.4) / 2)


@pytest.mark.parametrize("hidden", ["null", 16])
def test_several_labels_a_text(hidden, train, write):
    lines = (f"__label__a{n % 2} __label__b{n % 3} x{n % 2} y{n % 3} n{n}\n" for n in range(400))
    files = "dataset=texts", f"dataset.path={write(''.join(lines))}"
    run = train(BAG, *files, f"model.hidden={hidden}", "model.lr=0.01", "trainer.epochs=8")
    assert next(iter(run.metrics["test"].items()))[0] == "precision@1"
    assert run.metrics["test"]["precision@1"]["mean"] == 1
    assert {answer["label"] for answer in run.predict("x1 y2")} == {"a1", "b2"}


def test_imdb(real_data, train):
    real_data("imdb")
    run = train(BAG)
    assert run.metrics["test"]["accuracy"]["mean"] >= 0.91
    assert run.metrics["test"]["calibration_error"]["mean"] < 0.03
    assert sum(file.stat().st_size for file in run.folder.iterdir()) < 100e6
    negative = dict(run.details["ngrams"][0])
    assert "worst" in negative and not negative.keys() & {"i", "the", "is a", "movie", "was"}


@pytest.mark.parametrize(
    ("name", "about", "least"),
    [
        ("rt-polarity", "10,662 texts in 2 classes", 0.75),
        ("waimai_10k.csv", "11,987 texts in 2 classes", 0.88),
        ("trec/TREC.train", "5,452 texts in 50 classes", 0.78),
    ],
)
def test_sample_corpora(name, about, least, real_data, train):
    run = train(BAG, "dataset=texts", f"dataset.path={real_data('samples') / name}")
    assert run.record["data"] == about and run.metrics["test"]["accuracy"]["mean"] > least


def test_the_probabilities_of_many_tags_add_up_to_how_many_a_text_has(train, write):
    rng = np.random.default_rng(0)
    tags = rng.integers(40, size=(1500, 2))
    words = np.where(rng.random(tags.shape) < 0.7, tags, rng.integers(40, size=tags.shape))
    lines = (f"__label__{a} __label__{b} w{c} w{d}\n" for a, b, c, d in np.hstack([tags, words]))
    run = train(BAG, "dataset=texts", f"dataset.path={write(''.join(lines))}", "trainer.epochs=4")
    answers = run.predict([f"w{n} w{n + 20}" for n in range(20)], top=40)
    assert sum(answer["probability"] for answer in answers) / 20 == pytest.approx(2, abs=0.3)
