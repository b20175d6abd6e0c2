"""Digests of settings, of files, and of the source that a stage runs wherever it is installed."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pipeline
import rgbx
from rgbx.base.digests import digest

PACKAGES = {package.__name__: Path(package.__path__[0]) for package in (pipeline, rgbx)}


def source_digest(*modules: str) -> str:
    """Covers `modules` and all that they import from the two packages, at any depth."""
    reached, waiting = set(), list(modules)
    while waiting:
        module = waiting.pop()
        if module not in reached and _file(module).is_file():
            reached.add(module)
            waiting += _imports(module)
    return digest({module: _file(module).read_text(encoding="utf-8") for module in reached})


def _file(module: str) -> Path:
    package, *parts = module.split(".")
    path = PACKAGES[package].joinpath(*parts)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _imports(module: str) -> list[str]:
    names = _imported(ast.parse(_file(module).read_bytes()))
    return [name for name in names if name.split(".")[0] in PACKAGES]


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield str(node.module)
        yield from (f"{node.module}.{alias.name}" for alias in node.names if alias.name.islower())
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imported(child)
