from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedlab.kernels.tokens import in_pieces, tokenize
from embedlab.models.text.kernels.bags import add_to_rows
from embedlab.models.text.kernels.characters import character_grams
from embedlab.models.text.kernels.ngrams import Vocabulary
from embedlab.models.text.kernels.numbering import Numbering, Sieve


def words(text, punctuation=True, most=None):
    tokens = tokenize([text], punctuation, most)
    return tokens.spell_new(np.arange(len(tokens.keys)), 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's GOOD!<br /><BR>Isn\u2019t it", "it's good ! isn't it"),
        ("¡Qué NIÑO! cafe\u0301", "¡ qué niño ! café"),
        ("很好吃\uff0cok了", "很 好 吃 , ok 了"),
        ("'quoted' 7/10 <brief", "' quoted ' 7 / 10 < brief"),
        ("नमस्ते 👍\ufe0f\nx", "नमस्ते 👍 x"),
        ("", ""),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected.split()


def test_punctuation_can_be_stripped_and_texts_cut():
    assert words("a, b-c! d e", punctuation=False, most=4) == ["a", "b", "c", "d"]


@given(st.lists(st.text(st.characters() | st.sampled_from("<br/>' "))))
def test_a_texts_tokens_do_not_depend_on_its_neighbours(texts):
    tokens = tokenize(texts, True)
    spans = zip(tokens.offsets, tokens.offsets[1:], strict=False)
    spelt = tokens.spell_new(np.arange(len(tokens.keys)), 0)
    assert [spelt[start:stop] for start, stop in spans] == list(map(words, texts))


corpora = st.lists(st.lists(st.sampled_from("abcd"), max_size=9), max_size=9)


@given(corpora, corpora, st.integers(1, 4), st.integers(1, 3), st.booleans(), st.integers(1, 99))
def test_bags_match_plain_counting(monkeypatch, corpus, later, order, min_count, distinct, piece):
    for module in ("kernels.tokens", "models.text.kernels.ngrams"):
        monkeypatch.setattr(f"embedlab.{module}._PIECE", piece)

    def grams(text):
        return [
            tuple(text[i : i + n]) for n in range(1, order + 1) for i in range(len(text) - n + 1)
        ]

    frequency = Counter(gram for text in corpus for gram in set(grams(text)))
    fitted, fresh = (
        in_pieces([" ".join(text) for text in part], True, None) for part in (corpus, later)
    )
    vocabulary, names, found = Vocabulary.fit(fitted, order, min_count, None)
    for texts, features in ((corpus, found), (later, vocabulary.grams(fresh))):
        ids, offsets, _ = vocabulary.bags(features, distinct)
        assert len(offsets) == len(texts) + 1
        for text, bag in zip(texts, np.split(ids, offsets[1:-1]), strict=False):
            known = [gram for gram in grams(text) if frequency[gram] >= min_count]
            spelt = [tuple(names[word] for word in vocabulary.words_of(f)) for f in bag]
            assert sorted(spelt) == sorted(set(known) if distinct else known)


def test_numbering_survives_growth():
    keys = np.random.default_rng(0).integers(5000, size=20_000)
    numbering = Numbering(keys[:0], room=1)
    numbers = numbering(keys, add=True)
    assert numbering.size == len(set(keys)) and (numbering.keys[numbers] == keys).all()


def test_the_sieve_keeps_all_that_recur_and_few_others():
    keys = np.random.default_rng(0).integers(200_000, size=60_000)
    recurs = np.bincount(keys)[keys] > 1
    sieve = Sieve(len(keys))
    sieve.meet(keys)
    kept = sieve.sift(keys.copy()) == keys
    assert kept[recurs].all() and kept[~recurs].mean() < 0.25


def test_adding_to_rows_matches_numpy():
    rng = np.random.default_rng(0)
    table, weights, changes = rng.random((5, 19)), rng.random(6), rng.random((3, 19))
    ids, expected = np.array([1, 1, 4, 0, 1, 3]), table.copy()
    np.add.at(expected, ids, weights[:, None] * changes[[0, 0, 0, 0, 2, 2]])
    add_to_rows(table, ids, np.array([0, 4, 4, 6]), weights, changes)
    np.testing.assert_allclose(table, expected)


@given(st.lists(st.text("abé字я .", max_size=14), max_size=4))
def test_character_grams_are_the_runs_within_each_word(texts):
    words = tokenize(texts, True)
    spelt = iter(words.spell_new(np.arange(len(words.keys)), 0))
    expected = [
        [
            word[start : start + length]
            for word in (f" {next(spelt)} " for _ in range(size))
            for start in range(len(word))
            for length in (3, 4, 5)
            if start + length <= len(word)
        ]
        for size in np.diff(words.offsets)
    ]
    grams, flat = character_grams(words), [gram for text in expected for gram in text]
    assert np.diff(grams.offsets).tolist() == list(map(len, expected))
    keys = grams.keys.tolist()
    assert len(set(flat)) == len(set(keys)) == len(set(zip(flat, keys, strict=True)))
