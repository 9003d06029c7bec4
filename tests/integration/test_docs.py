"""Code blocks, links and completeness of the documentation."""

import re

import pytest

from tests.support.models import ESTIMATOR_CLASSES
from tests.support.sources import REPOSITORY_ROOT

PAGES = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]


def extract_python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_python_blocks(page)], ids=lambda page: page.name
)
def test_page_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for code in extract_python_blocks(page):
        for optional_module in re.findall(
            r"^(?:import|from) (dask_ml|onnxruntime|shap)\b", code, re.M
        ):
            pytest.importorskip(optional_module)
        exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        assert ".github" not in target, f"{target} is not in the sdist"


def test_api_page_lists_every_parameter():
    text = (REPOSITORY_ROOT / "docs/api.md").read_text("utf-8")
    for estimator in ESTIMATOR_CLASSES:
        params = estimator().get_params()
        assert [name for name in params if f"`{name}`" not in text] == []
