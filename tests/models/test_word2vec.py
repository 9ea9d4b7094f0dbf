import numpy as np
import pytest
import torch

import embedlab
from embedlab import UserError
from embedlab.models.text.text_corpus import TextCorpus
from support import WORD2VEC, reviews, reviews_file


def topics(size=600):
    """Each text has words of one of three topics."""
    rng = np.random.default_rng(0)
    return [" ".join(f"t{row % 3}x{n}" for n in rng.integers(20, size=8)) for row in range(size)]


@pytest.fixture
def vectors(train, write):
    path = write("\n".join(topics()), "corpus.txt")
    return train("model=word2vec", *WORD2VEC, "dataset=texts", f"dataset.path={path}")


def test_words_of_one_topic_are_neighbours(vectors, train):
    assert vectors.record["data"] == "600 texts without labels"
    assert {answer["name"][:2] for answer in vectors.similar("T1x4", 10)} == {"t1"}
    np.testing.assert_array_equal(vectors.model.embeddings(), vectors.embeddings)
    with pytest.raises(UserError, match="init="):
        vectors.predict("t1x4")
    with pytest.raises(UserError, match="model=word2vec"):
        train("model=embedding_bag", "dataset=texts", "dataset.path=corpus.txt")


def test_a_classifier_that_starts_from_them_knows_words_that_no_labelled_text_has(vectors, train):
    rows = [(f"t{n % 3}x{n % 7} t{n % 3}x{n % 5}", f"c{n % 3}") for n in range(90)]
    settings = "model=embedding_bag", "model.characters=false", *reviews_file(rows)
    run = embedlab.load(train(*settings, f"init={vectors.folder}").folder)
    texts = [f"t{topic}x{n}" for topic in range(3) for n in range(10, 20)]
    assert [answer["label"] for answer in run.predict(texts)] == [f"c{t[1]}" for t in texts]
    assert run.predict("t2x15", explain=True)[0]["ngrams"][0][0] == "t2x15"
    with pytest.raises(UserError, match=r"model\.dim"):
        train(*settings, "model.dim=3", f"init={vectors.folder}")


def test_the_datas_own_test_texts_are_never_read(train, write):
    test = write("text,label\n" + "secret words,c0\n" * 9)
    run = train("model=word2vec", *WORD2VEC, *reviews_file(reviews(90)), f"dataset.test={test}")
    assert "secret" not in run.names and "w1" in run.names


def test_an_epoch_has_each_common_word_once_and_no_row_joins_two_texts():
    texts = ["a b rare a", "", *["c c"] * 40, " ".join(["b"] * 70)]
    corpus, cpu = TextCorpus(texts, min_count=2), torch.device("cpu")
    rows = np.vstack([corpus.walk(batch, cpu) for batch in corpus.batches(7)])
    found = sorted("".join(corpus.words[word] for word in row if word >= 0) for row in rows)
    assert found == ["aba", "b" * 6, "b" * 32, "b" * 32, *["cc"] * 40]
