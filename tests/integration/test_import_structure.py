"""The import layers that docs/architecture.md specifies."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import speedmlp
from tests.support.sources import MODULE_PATHS, iter_imported_names

ARCHITECTURE_PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


def read_layers():
    """Return the packages and modules in each row of the page's layer table, from the top."""
    table = ARCHITECTURE_PAGE.read_text("utf-8").split("| Package or module |")[1].split("\n\n")[0]
    return [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]


# The table omits the entry points, and the utility modules that any layer may import.
LAYERS = [
    ["__init__", "reference", "_fit"],
    *read_layers(),
    ["_checks", "_limits", "_types", "exceptions"],
]
LAYER_INDICES = {name: index for index, names in enumerate(LAYERS) for name in names}


def resolve_module(name):
    """Return the key in MODULE_PATHS of the module that the dotted `name` is imported from."""
    parts = tuple(name.split(".")[1:])
    return next((p for p in (parts, parts[:-1]) if p in MODULE_PATHS), ("__init__",))


IMPORT_GRAPH = {
    module: {
        resolve_module(name)
        for name in iter_imported_names(path)
        if name.split(".")[0] == "speedmlp"
    }
    for module, path in MODULE_PATHS.items()
}


def test_imports_follow_layer_order():
    assert ("_mlp", "fit") in IMPORT_GRAPH["_estimators", "mlp"]
    upward_imports = [
        (module, target)
        for module, targets in IMPORT_GRAPH.items()
        for target in targets
        if LAYER_INDICES[target[0]] < LAYER_INDICES[module[0]]
    ]
    assert upward_imports == []


def test_layer_table_matches_package_contents():
    assert set(LAYER_INDICES) == {module[0] for module in MODULE_PATHS}


def test_estimator_families_do_not_import_each_other():
    cross_imports = [
        (module, target)
        for module, targets in IMPORT_GRAPH.items()
        for target in targets
        if {module[0], target[0]} == {"_mlp", "_tabular"}
    ]
    assert cross_imports == []


def test_import_graph_is_acyclic():
    assert len(list(TopologicalSorter(IMPORT_GRAPH).static_order())) == len(MODULE_PATHS)


def test_package_does_not_import_reference():
    assert not any(("reference",) in targets for targets in IMPORT_GRAPH.values())


def test_fit_params_exclude_estimator_and_callbacks():
    model = speedmlp.SpeedMLPClassifier(callbacks=[print])
    fit_params = model._make_fit_params(is_partial_fit=False)
    assert not hasattr(fit_params, "fit")
    assert not hasattr(fit_params, "callbacks")
