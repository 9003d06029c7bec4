"""The scripts in examples/."""

import re
import runpy

import pytest

from tests.support.sources import REPOSITORY_ROOT


def run_example(name, capsys):
    """Run a script in examples/ and return the numbers on each of its last two output lines."""
    runpy.run_path(str(REPOSITORY_ROOT / "examples" / name))
    lines = capsys.readouterr().out.splitlines()[-2:]
    return [[float(number) for number in re.findall(r"\d[\d.]*", line)] for line in lines]


def test_quickstart_is_accurate_and_skips_samples(capsys):
    (accuracy, _, skipped_percent), (sklearn_accuracy, _, _) = run_example("quickstart.py", capsys)
    assert accuracy > sklearn_accuracy - 1.5
    assert skipped_percent > 30


@pytest.mark.parametrize("name", ["sgd_classifier.py", "pytorch_loop.py"])
def test_selector_example_keeps_accuracy_with_fewer_presentations(name, capsys):
    if "torch" in name:
        pytest.importorskip("torch")
    standard, skipping = run_example(name, capsys)
    assert skipping[0] > standard[0] - 0.003
    assert skipping[1] < standard[1] / 3
