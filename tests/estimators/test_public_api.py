"""Introspection of the public classes: source, pickle path and annotations."""

import inspect
import pickle
import pickletools
from typing import get_args

import pytest

from speedmlp._mlp.params import RuleName
from speedmlp._training.selection import RULES
from tests.support.models import PUBLIC_CLASSES


@pytest.mark.parametrize("cls", PUBLIC_CLASSES)
def test_public_class_has_source_and_public_pickle_path(cls):
    assert f"class {cls.__name__}(" in inspect.getsource(cls)
    assert cls.__doc__
    assert next(pickletools.genops(pickle.dumps(cls, 0)))[1] == f"speedmlp {cls.__name__}"


def test_rule_name_literal_lists_every_rule():
    assert set(get_args(RuleName)) == set(RULES)


@pytest.mark.parametrize("cls", PUBLIC_CLASSES)
def test_every_method_signature_resolves(cls):
    """inspect.signature evaluates annotations, so it fails on a name that is not imported."""
    for _, method in inspect.getmembers(cls, inspect.isfunction):
        assert inspect.signature(method).parameters
