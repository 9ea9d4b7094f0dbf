"""Every model learns what is there and nothing else, whatever the data's units and order."""

import numpy as np
import pandas as pd
import pytest

import embedlab
from defaults.planted import SHORT, beats_baseline, graph_tables, score, text_table
from embedlab.config.files import choices
from support import LINK_ONLY, model_kind, tastes

MODELS = [model for model in choices("model") if model not in ("auto", *LINK_ONLY)]
DATASETS = {"graph": "edges", "ratings": "ratings", "texts": "texts"}


def rating_tables(favourites):
    """`tastes`, where everyone also plays the first twelve items if there are `favourites`."""
    data, rng = tastes(150), np.random.default_rng(0)
    pairs = data["rates"].edge_index.T.numpy()
    if favourites:
        pairs = np.vstack([pairs, np.argwhere(rng.random((150, 12)) < 0.8)])
    user, item = np.unique(pairs, axis=0).T
    plays = rng.zipf(2, len(user)).clip(max=500)
    ratings = pd.DataFrame({"user": [f"u{u}" for u in user], "item": [f"i{i}" for i in item]})
    items = pd.DataFrame({"item": [f"i{i}" for i in range(120)], "price": rng.random(120) + 1})
    return {"ratings": ratings.assign(plays=plays), "items": items}


def planted(model):
    if model_kind(model) == "ratings":
        return rating_tables(favourites=model == "popularity")
    return graph_tables() if model_kind(model) == "graph" else {"texts": text_table()}


def fit(model, tables, *overrides):
    parts = f"model={model}", f"dataset={DATASETS[model_kind(model)]}"
    exact = "trainer.device=cpu", "trainer.deterministic=true"
    return embedlab.train(*parts, *exact, *SHORT.get(model, ()), *overrides, data=tables)


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return request.param


@pytest.fixture(scope="module")
def reference(model, tmp_path_factory):
    return fit(model, planted(model), f"output_dir={tmp_path_factory.mktemp(model)}")


def test_planted_structure_beats_the_baseline(model, reference):
    main = next(iter(reference.metrics["test"]))
    baseline = reference.metrics["baseline"]["test"][main]["mean"]
    if model == "popularity":  # it is the baseline; chance would recall a fifth
        assert score(reference) == pytest.approx(baseline) and baseline > 0.4
    else:
        assert score(reference) > baseline + 0.3 and beats_baseline(reference)


def test_noise_does_not_beat_the_baseline(model):
    tables, rng = planted(model), np.random.default_rng(0)
    table = tables.get("labels", next(iter(tables.values())))
    column = "label" if "label" in table else "item"
    table[column] = rng.choice(table[column].unique(), len(table))
    assert not beats_baseline(fit(model, tables))


def test_the_units_of_weights_and_of_a_column_do_not_matter(model, reference):
    tables = planted(model)
    if "texts" in tables:
        pytest.skip("texts have no units")
    if "edges" in tables:
        tables["edges"]["weight"] *= 1e-4
        tables["features"]["year"] *= 365
    else:
        tables["ratings"]["plays"] *= 60
        tables["items"]["price"] *= 1e4
    run = fit(model, tables)
    assert score(run) == pytest.approx(score(reference), abs=0.01)
    losses = (np.array(r.history[0]["history"]["loss"][:20]) for r in (run, reference))
    np.testing.assert_allclose(*losses, rtol=0.01)


def test_the_order_of_rows_and_the_names_do_not_matter(model, reference):
    def renamed(names):
        return names.map(lambda name: f"{name[::-1]}é")

    tables = planted(model)
    for key, table in tables.items():
        for column in {"source", "target", "node", "user", "item", "label"} & set(table):
            table[column] = renamed(table[column])
        tables[key] = table.sample(frac=1, random_state=0).reset_index(drop=True)
    found, by_seed = score(fit(model, tables)), [score(reference)]
    if abs(found - by_seed[0]) > 0.05:  # then see how far other seeds move it
        by_seed += [score(fit(model, planted(model), f"seed={seed}")) for seed in (1, 2, 3)]
    assert min(by_seed) - 0.05 <= found <= max(by_seed) + 0.05
