"""Declared dependencies and release preparation."""

import re
import runpy
import sys
import tomllib

from packaging.requirements import Requirement

from tests.support.sources import MODULE_PATHS, REPOSITORY_ROOT, iter_imported_names

PROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIREMENTS = list(map(Requirement, PROJECT["dependencies"]))


def test_every_import_is_declared_dependency():
    imported = {
        name.split(".")[0] for path in MODULE_PATHS.values() for name in iter_imported_names(path)
    }
    extras = PROJECT["optional-dependencies"]
    declared = {
        requirement.name
        for requirement in [*REQUIREMENTS, *map(Requirement, extras["plot"] + extras["onnx"])]
    }
    undeclared = imported - sys.stdlib_module_names - declared - {"speedmlp", "sklearn"}
    assert undeclared == {"distributed"}  # imported only on a Dask cluster


def test_numpy_requirement_excludes_version_1():
    """The core takes int64 indices, and NumPy 1's `arange` and `astype(int)` give int32 there."""
    [numpy] = [requirement for requirement in REQUIREMENTS if requirement.name == "numpy"]
    assert "1.26.4" not in numpy.specifier


def test_release_readme_has_only_absolute_links(tmp_path, monkeypatch):
    readme = tmp_path / "README.md"
    links = "![A plot](docs/a.png) [API](docs/api.md#input) [Out](https://example.org/a)\n"
    readme.write_text(links + (REPOSITORY_ROOT / "README.md").read_text("utf-8"), "utf-8")
    monkeypatch.setattr(sys, "argv", ["", str(readme), "https://example.org/r", "v1"])
    runpy.run_path(str(REPOSITORY_ROOT / ".ci/absolute_links.py"))
    targets = re.findall(r"]\(([^)#][^)]*)\)", readme.read_text("utf-8"))
    assert targets[:3] == [
        "https://example.org/r/raw/v1/docs/a.png",
        "https://example.org/r/blob/v1/docs/api.md#input",
        "https://example.org/a",
    ]
    assert all(target.startswith("http") for target in targets)
