"""Month names, weekday names and currency codes from Unicode's CLDR, which is loaded on demand."""

import unicodedata
from functools import cache

# Croatian is absent because it uses the Czech and Polish month names for other months.
LANGUAGES = "de de_AT fr fr_CA es it pt nl sv da nb fi pl cs sk hu ro el tr ru uk id"
NO_MONTH = 0  # of a word that may appear in a date without changing it
FILLER_WORDS = "st nd rd th of at t de del er le à um uhr kl г р 年 月 日 년 월 일"  # noqa: RUF001


def fold_word(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold().rstrip(".")


@cache
def load_date_words(languages: str) -> dict[str, int]:
    """Return the month that each month name stands for, and NO_MONTH for each weekday name."""
    from babel import Locale

    words: dict[str, int] = {}
    for table in "days", "months":  # a month takes precedence, as for "mar"
        for locale in map(Locale.parse, languages.split()):
            for context in "format", "stand-alone":
                for width in "wide", "abbreviated":
                    for number, name in getattr(locale, table)[context][width].items():
                        words[fold_word(name)] = number if table == "months" else NO_MONTH
    return words | dict.fromkeys(FILLER_WORDS.split(), NO_MONTH) | {"sept": 9, "mrz": 3}


def find_month(word: str) -> int | None:
    """Return the month that `word` names, NO_MONTH for another word of a date, or else None."""
    word = fold_word(word)
    month = load_date_words("en").get(word)
    return load_date_words(LANGUAGES).get(word) if month is None else month


def is_currency_code(code: str) -> bool:
    from babel.core import get_global

    return code.upper() in get_global("all_currencies")
