"""TF-IDF vectors of texts, over their words and the words' character n-grams.

A text's vector is the sum of its words' vectors (Bojanowski et al., 2017). It is kept as a product
of two sparse matrices, so a word's n-grams are extracted once, however often it occurs.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from speedmlp._types import Array

# The first token stands for all that `fit` did not see. They lengthen a vector, as rare ones do.
UNKNOWN_TOKEN = ""

# Saved models store the resulting tokens, so the patterns and the splitting must not change.
# `\w` lacks the vowel signs of the scripts of South and Southeast Asia.
WORD = r"[\w\u0900-\u0963\u0966-\u0eff\u1000-\u1049\u1780-\u17d3]+"
EMOJI = r"[\u2600-\u27bf\u2b50\U0001f300-\U0001faff]"
CJK_RUN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+")  # kana and Han

split_spaced_words: Callable[[str], list[str]] = CountVectorizer(
    strip_accents="unicode", token_pattern=f"{WORD}|{EMOJI}"
).build_analyzer()
split_ngrams: Callable[[str], list[str]] = CountVectorizer(
    analyzer="char_wb", ngram_range=(3, 4), lowercase=False
).build_analyzer()
split_cjk_run: Callable[[str], list[str]] = CountVectorizer(
    analyzer="char", ngram_range=(1, 2), lowercase=False
).build_analyzer()


def split_words(text: str) -> list[str]:
    """Return the words of `text`.

    Chinese and Japanese have no spaces, so each of their characters and bigrams counts as a word.
    """
    if text.isascii():
        return split_spaced_words(text)
    ngrams = [ngram for run in CJK_RUN.findall(text) for ngram in split_cjk_run(run)]
    return split_spaced_words(CJK_RUN.sub(" ", text)) + ngrams


def split_tokens(word: str) -> list[str]:
    """Return the word itself, padded with spaces as in its n-grams, and those n-grams."""
    return [f" {word} ", *split_ngrams(word)]


def build_incidence_matrix(
    rows: Iterable[list[str]], columns: dict[str, int], is_fixed: bool = False
) -> csr_array:
    """Return a matrix of the distinct strings in each row, whose indices are in `columns`.

    A new string is added to `columns` or, if that `is_fixed`, counted in column 0.
    """
    indices, starts = list[int](), [0]
    for row in map(dict.fromkeys, rows):
        if is_fixed:
            indices += [columns.get(key, 0) for key in row]
        else:
            indices += [columns.setdefault(key, len(columns)) for key in row]
        starts.append(len(indices))
    arrays = np.ones(len(indices), np.float32), np.array(indices, np.int64), np.array(starts)
    return csr_array(arrays, shape=(len(starts) - 1, len(columns)))


class TokenMatrix(NamedTuple):
    """The product `text_words @ word_tokens`, of shape (n_texts, n_tokens)."""

    text_words: csr_array
    word_tokens: csr_array

    @classmethod
    def from_texts(cls, texts: Iterable[str], tokens: dict[str, int], is_fixed: bool) -> Self:
        """Count the tokens. `tokens` and `is_fixed` are as in `build_incidence_matrix`."""
        text_words = build_incidence_matrix(map(split_words, texts), words := dict[str, int]())
        return cls(text_words, build_incidence_matrix(map(split_tokens, words), tokens, is_fixed))

    def compute_idf(self) -> Array:
        """Return each token's inverse document frequency, from the counts of `from_texts`."""
        n_texts = self.text_words.shape[0]
        counts = np.minimum(self.text_words.sum(axis=0) @ self.word_tokens, n_texts)
        return (1 + np.log((1 + n_texts) / (1 + counts))).astype(np.float32)

    def apply_idf(self, idf: Array) -> None:
        """Weight the counts in place, and normalize each text as if its words shared no token."""
        text_words, word_tokens = self
        norms = np.sqrt(text_words @ (word_tokens @ np.square(idf)))
        word_tokens.data = idf[word_tokens.indices]
        text_words.data /= norms.clip(min=1).repeat(np.diff(text_words.indptr))

    def multiply(self, token_values: Array) -> Array:
        return self.text_words @ (self.word_tokens @ token_values)

    def multiply_transposed(self, text_values: Array) -> Array:
        return self.word_tokens.T @ (self.text_words.T @ text_values)
