"""Building blocks for declaring how objects map to plain values and back."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Codec(NamedTuple):
    """A pair of inverse functions. None is always saved as None, without calling them."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]

    def serialize(self, value: Any) -> Any:
        return None if value is None else self.encode(value)

    def deserialize(self, saved: Any) -> Any:
        return None if saved is None else self.decode(saved)


def ensure_aligned(value: Any) -> Any:
    """Copy any unaligned array. Dask unpacks arrays at any address, and the core cannot read so."""
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return list(map(ensure_aligned, value))
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.aligned else value


PLAIN = Codec(lambda value: value, ensure_aligned)  # for arrays, builtins and lists of either

type FieldSpec = str | tuple[str, Codec]  # an attribute's name, with its codec unless it is PLAIN


def make_record_codec(record_class: Callable[..., Any], schema: Mapping[str, FieldSpec]) -> Codec:
    """Return the codec of a class whose constructor takes its attributes by name.

    `schema` maps each saved key to the attribute that it stores.
    """
    fields = [(key, *((s, PLAIN) if isinstance(s, str) else s)) for key, s in schema.items()]

    def serialize_record(record: Any) -> dict[str, Any]:
        return {key: codec.serialize(getattr(record, name)) for key, name, codec in fields}

    def deserialize_record(saved: Mapping[str, Any]) -> Any:
        return record_class(**{name: codec.deserialize(saved[key]) for key, name, codec in fields})

    return Codec(serialize_record, deserialize_record)


def make_list_codec(item: Codec) -> Codec:
    return Codec(
        lambda values: list(map(item.serialize, values)),
        lambda saved: list(map(item.deserialize, saved)),
    )


def make_enum_codec(values_by_key: Mapping[str, Any]) -> Codec:
    """Return a codec that saves each of a fixed set of values as its key."""
    keys_by_value = {value: key for key, value in values_by_key.items()}
    return Codec(keys_by_value.__getitem__, values_by_key.__getitem__)


def make_union_codec(first_class: type, first_key: str, first: Codec, second: Codec) -> Codec:
    """Return the codec of two record types. Only the first one's saved form has `first_key`."""
    return Codec(
        lambda value: (first if isinstance(value, first_class) else second).serialize(value),
        lambda saved: (first if first_key in saved else second).deserialize(saved),
    )


def make_tagged_codec(
    records: Mapping[str, tuple[type, Mapping[str, FieldSpec]]], key: str = "tag"
) -> Codec:
    """Return the codec of several record types, given each one's class and schema by its tag.

    The tag is saved under `key`.
    """
    codecs = {tag: make_record_codec(*record) for tag, record in records.items()}
    tags = {record_class: tag for tag, (record_class, _) in records.items()}
    return Codec(
        lambda value: {key: tags[type(value)]} | codecs[tags[type(value)]].encode(value),
        lambda saved: codecs[saved[key]].decode(saved),
    )
