"""Limits on the size of the input, which docs/api.md states. A saved model of any size loads."""

MAX_MLP_COLUMNS = 2**25
MAX_TABULAR_COLUMNS = 100_000
MAX_CLASSES = 100_000  # also the columns of a multilabel or multi-output y
MAX_MEMBERS = 10_000
MAX_CELL_LENGTH = 1_000_000  # characters or bytes


def check_limit(count: int, limit: int, description: str) -> None:
    """Raise ValueError if `count` exceeds `limit`. `description` names what is counted."""
    if count > limit:
        raise ValueError(f"Found {count:,} {description}, but the limit is {limit:,}.")
