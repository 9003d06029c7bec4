"""Normalization of text cells, and the words for missing values and booleans."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from speedmlp._input.values import is_missing

MAX_PARSED_LENGTH = 80  # longer text is not matched with any pattern, which bounds backtracking
# The strings that CSV readers treat as missing, in lower case.
MISSING_VALUE_TOKENS = {"", "na", "n/a", "nan", "nat", "none", "null", "<na>", "#n/a"}
# Among numbers or dates, these are missing too. Among categories, they may be categories.
MISSING_VALUE_MARKERS = MISSING_VALUE_TOKENS | {
    *("n.a.", "n.a", "n/d", "n.d.", "k.a.", "nil", "\\n", "(null)", "(blank)", "tbd", "unknown"),
    *("missing", "not available", "not applicable", "no data", "0000-00-00", "0000-00-00 00:00:00"),
}
PUNCTUATION_OR_SPREADSHEET_ERROR = re.compile(r"[\W_]*|#(div/0!|\D+[!?]|n/?[vd])")
BOOLEAN_PAIRS = [
    *[("false", "true"), ("no", "yes"), ("off", "on"), ("f", "t"), ("n", "y"), ("0", "1")],
    *[("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero"), ("falso", "verdadeiro")],
    *[("falso", "vero"), ("onwaar", "waar"), ("nein", "ja"), ("non", "oui"), ("no", "sí")],
]
BOOLEAN_WORDS = {word: bool(i) for pair in BOOLEAN_PAIRS for i, word in enumerate(pair)}
# Text that a CSV reader or another library may turn into a number, a date or a boolean.
CONVERTIBLE = re.compile(r"\s*([-+.]*\d[-+\d.,:eETZ ]*(days?.*)?|true|false|[-+]?inf)\s*", re.I)
# Typographic and full-width forms. NFKC would also turn an exponent, as in 10², into a digit.
ASCII_FORMS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\u2212\u2010\u2011\u2012\u2013\u2014"), ord("-")),
    **dict.fromkeys(map(ord, "\u2019\u02bc\u066c"), ord("'")),
    **dict.fromkeys(map(ord, "\u200b\u200e\u200f\u061c\ufeff")),
    0x066B: ord("."),
}


def normalize_text(text: str) -> str:
    """Apply Unicode's NFKC, strip whitespace, and replace each run of it by one space."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).split())


def normalize_punctuation(text: str) -> str:
    """Prepare text for the parsers: ASCII signs and separators, and single inner spaces."""
    return " ".join((text if text.isascii() else text.translate(ASCII_FORMS)).split())


def is_missing_marker(value: Any) -> bool:
    """Return whether a cell in a column of numbers, dates or durations stands for no value."""
    if not isinstance(value, str):
        return is_missing(value)
    if "1" <= value[:1] <= "9":
        return False
    text = normalize_punctuation(value).casefold()
    return text in MISSING_VALUE_MARKERS or (
        len(text) <= MAX_PARSED_LENGTH and bool(PUNCTUATION_OR_SPREADSHEET_ERROR.fullmatch(text))
    )


def is_text_only(values: Iterable[Any]) -> bool:
    """Return whether all `values` are strings that remain so in any file format."""
    return all(
        isinstance(value, str) and not CONVERTIBLE.fullmatch(value[:MAX_PARSED_LENGTH])
        for value in values
    )


def are_boolean_words(words: set[str]) -> bool:
    """Return whether lower-case `words` spell both booleans, and nothing else.

    Single characters may be grades or codes, so they count only as a pair, such as Y and N.
    """
    if {BOOLEAN_WORDS.get(word) for word in words} != {False, True} or words == {"0", "1"}:
        return False
    letters = {word for word in words if len(word) == 1 and word.isalpha()}
    return not letters or any(letters <= set(pair) for pair in BOOLEAN_PAIRS)
