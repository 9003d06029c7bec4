"""The fitted linear model that turns a text into a few scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speedmlp._input.category_names import format_category
from speedmlp._input.chunking import map_chunks
from speedmlp._input.conversion import Factorization
from speedmlp._tabular.features.tokens import TokenMatrix
from speedmlp._types import Array

CHUNK_TEXTS = 2**16


@dataclass
class TextModel:
    """All arrays are float32."""

    tokens: list[str]
    idf: Array  # (n_tokens,)
    coefs: Array  # (n_tokens, n_scores)
    category_scores: Array  # (n_categories, n_scores): the cross-fitted ones that training saw

    @cached_property
    def token_indices(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    def transform(self, column: Factorization, category_codes: Array) -> Array:
        """Return the scores of each row, given its code in the column's vocabulary."""
        is_known = category_codes < len(self.category_scores)
        scores = np.empty((len(is_known), self.coefs.shape[1]), np.float32)
        scores[is_known] = self.category_scores[category_codes[is_known]]
        if not is_known.all():
            distinct, inverse = np.unique(column.codes[~is_known], return_inverse=True)
            texts = [format_category(column.values[i]) for i in distinct.tolist()]
            scored = map_chunks(lambda rows: self.score_texts(texts[rows]), len(texts), CHUNK_TEXTS)
            scores[~is_known] = scored[inverse]
        return scores

    def score_texts(self, texts: list[str]) -> Array:
        matrix = TokenMatrix.from_texts(texts, self.token_indices, is_fixed=True)
        matrix.apply_idf(self.idf)
        return matrix.multiply(self.coefs)
