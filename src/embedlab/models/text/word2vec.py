"""Word vectors by skip-gram with negative sampling (Mikolov et al. 2013)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from embedlab.contracts.model import Plan, Tensors
from embedlab.contracts.texts import TrainingTexts
from embedlab.contracts.values import Count, Fraction, Positive
from embedlab.errors import UserError
from embedlab.kernels.tokens import in_pieces
from embedlab.kernels.transfer import upload
from embedlab.limits import require_memory
from embedlab.models.text.kernels.ngrams import Vocabulary
from embedlab.models.text.text_corpus import TextCorpus
from embedlab.models.text.text_features import words_as_array, words_in
from embedlab.models.walks.skipgram import SkipGramModel


class Word2Vec(SkipGramModel):
    """It sees no labels. Texts are cut into words as for `BagClassifier`, without punctuation."""

    kind = "texts"
    tasks = ("probe",)

    def __init__(
        self,
        data: TrainingTexts,
        *,
        dim: Count,
        window: Count,
        negatives: Count,
        min_count: Count,
        subsample: Fraction,
        lr: Positive,
    ) -> None:
        require_memory(6 * sum(map(len, data.texts)), "The texts' words")
        corpus = data.prepared(("corpus", min_count), lambda: TextCorpus(data.texts, min_count))
        super().__init__(corpus, len(corpus.words), dim, window, negatives, subsample, lr)
        self.words, self.keys = corpus.words, corpus.keys

    def start(self, plan: Plan) -> None:
        if len(self.words) < 2:
            raise UserError("Too few words occur often enough. Give a lower model.min_count.")
        super().start(plan)

    def embed_texts(self, texts: list[str]) -> Tensor:
        """The mean of each text's word vectors, in columns of zero mean and unit variance."""
        vocabulary, device = Vocabulary([self.keys]), self.vectors.device
        bags = vocabulary.bags(vocabulary.grams(in_pieces(texts, False, None)), distinct=False)
        ids, offsets = upload(bags.ids, device), upload(bags.offsets, device)
        table = normalize(self.embeddings())
        means = embedding_bag(ids, table, offsets, include_last_offset=True)
        return (means - means.mean(0)) / means.std(0).clamp_min(1e-12)

    def details(self) -> dict[str, Any]:
        return {"words": self.words}

    def saved_weights(self) -> Tensors:
        return {
            "word_vectors": self.vectors[:, : self.dim],
            "contexts": self.contexts[:, : self.dim],
            "words": torch.from_numpy(words_as_array(self.words)),
            "keys": torch.from_numpy(self.keys),
        }

    def restore(self, weights: Tensors) -> None:
        self.words, self.keys = words_in(weights["words"].numpy()), weights["keys"].numpy()
        self.vectors = nn.Parameter(weights["word_vectors"], requires_grad=False)
        self.contexts = nn.Parameter(weights["contexts"], requires_grad=False)

    def initialize_from(self, weights: Tensors) -> None:
        """For the words that the two runs share."""
        if "word_vectors" not in weights:
            raise RuntimeError("they must be those of another word2vec run")
        _, own, theirs = np.intersect1d(self.keys, weights["keys"].numpy(), return_indices=True)
        for table, name in ((self.vectors, "word_vectors"), (self.contexts, "contexts")):
            table[own, : self.dim] = weights[name][theirs].to(table.device)
