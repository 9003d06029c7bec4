"""The estimators' docstrings and HTML representation."""

import doctest
import re

import pytest
from sklearn.utils import estimator_html_repr

import speedmlp
from speedmlp import SampleSelector, SpeedMLPClassifier
from tests.support.data import make_task
from tests.support.models import ESTIMATOR_CLASSES


def parse_docstring_entries(estimator, section):
    """Return the (name, type) of each entry with a description in a docstring section."""
    text = re.search(rf"^{section}\n-+\n(.*?)\n\n", estimator.__doc__, re.S | re.M)[1]
    return re.findall(r"^(\w+) : (.+)\n    \S", text, re.M)


@pytest.mark.parametrize("cls", [*ESTIMATOR_CLASSES, SampleSelector])
def test_docstring_examples_pass(cls):
    example = doctest.DocTestParser().get_doctest(
        cls.__doc__, dict(vars(speedmlp)), cls.__name__, None, None
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("estimator", ESTIMATOR_CLASSES)
def test_docstring_lists_each_parameter_once_with_default(estimator):
    defaults = [
        (name, type_text.split("default=")[1])
        for name, type_text in parse_docstring_entries(estimator, "Parameters")
    ]
    expected = [(name, repr(v).replace("'", '"')) for name, v in estimator().get_params().items()]
    assert sorted(defaults) == expected


@pytest.mark.parametrize("estimator", ESTIMATOR_CLASSES)
def test_docstring_lists_each_attribute_once(estimator):
    _, X, y = make_task("multiclass", 1000)
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcdef"))
    model = estimator().fit(frame, y)
    attributes = [name for name in dir(model) if name[-1] == "_" != name[0]]
    entries = parse_docstring_entries(estimator, "Attributes")
    assert sorted(name for name, _ in entries) == attributes


def test_html_repr_has_tooltips():
    _, X, y = make_task("multiclass", 1000)
    page = estimator_html_repr(SpeedMLPClassifier(max_iter=2).fit(X, y))
    assert "Units per hidden layer" in page
    assert "The limits to which X is clipped" in page
