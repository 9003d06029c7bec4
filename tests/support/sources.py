"""Locations of the repository and of the installed package's modules, and their imports."""

import ast
from pathlib import Path

import speedmlp

REPOSITORY_ROOT = Path(__file__).parents[2]
PACKAGE_ROOT = Path(speedmlp.__file__).parent
# Keyed by the components of the module's name, such as ("_native", "core").
MODULE_PATHS = {
    path.relative_to(PACKAGE_ROOT).with_suffix("").parts: path
    for path in PACKAGE_ROOT.rglob("*.py*")
    if path.suffix in (".py", ".pyi")
}


def iter_imported_names(path):
    """Yield each dotted name that a file imports, including in functions and TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
