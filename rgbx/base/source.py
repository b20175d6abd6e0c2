"""A digest of what code computes, blind to comments, docstrings, type hints and errors' texts.

The source is parsed and never imported. From the given functions and classes it follows every name
to its definition, so code that merely shares a file or a package with them does not count.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from rgbx.base.digests import digest

PACKAGES = ("rgbx", "pipeline")
WITHOUT_EFFECT = (
    "rgbx.base.atomic",
    "rgbx.base.errors",
    "rgbx.base.parallel",
    "rgbx.base.plugins",
    "rgbx.base.progress",
    "rgbx.base.schema",
    "rgbx.base.source",
    "rgbx.base.version",
    "rgbx.experiments.experiment",
    "rgbx.experiments.results",
    "rgbx.experiments.runner",
    "rgbx.models.catalogue",
    "rgbx.training.checkpoints",
    "rgbx.training.feature_cache",
    "rgbx.training.report_timer",
)
"""Modules that carry a step's work without deciding its result."""
EVERYTHING = "*"

Reference = tuple[str, str]
"""A module, and a name in it or EVERYTHING."""


def code_digest(*roots: str) -> str:
    """Each root is `module:name`. Names are followed within rgbx and the roots' own packages."""
    waiting = [(root.partition(":")[0], root.partition(":")[2].partition(".")[0]) for root in roots]
    packages = {*PACKAGES, *(module.partition(".")[0] for module, _ in waiting)}
    reached, parts = set(), set()
    while waiting:
        module, name = reference = waiting.pop()
        if reference in reached or module in WITHOUT_EFFECT:
            continue
        reached.add(reference)
        if module.partition(".")[0] not in packages:
            parts.add(f"{module}.{name}")
        elif _file(f"{module}.{name}").is_file():
            waiting.append((f"{module}.{name}", EVERYTHING))
        else:
            defined, used = _parsed(module, _file(module).read_bytes()).look_up(name)
            parts.update(defined)
            waiting += used
    return digest(sorted(parts))


def package_folder(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    origin = Path(spec.origin)
    return origin.parent if spec.submodule_search_locations else origin.with_suffix("")


def _file(module: str) -> Path:
    package, *parts = module.split(".")
    path = package_folder(package).joinpath(*parts)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


class _Module:
    def __init__(self, name: str, source: bytes) -> None:
        self._name, tree = name, ast.parse(source)
        package = name if _file(name).stem == "__init__" else name.rpartition(".")[0]
        self._imports: dict[str, list[Reference]] = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for bound, reference in _imported(node, package):
                    self._imports[bound].append(reference)
        # A statement that defines no name stands under EVERYTHING, and always counts.
        self._statements: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in filter(_computes, tree.body):
            for defined in _defined(statement) or [EVERYTHING]:
                self._statements[defined].append(statement)
        self.look_up = cache(self._look_up)

    def _look_up(self, name: str) -> tuple[list[str], list[Reference]]:
        """The statements that define `name`, as text, and what they refer to."""
        used = [*self._imports.get(name, []), *self._imports.get(EVERYTHING, [])]
        if name == EVERYTHING:
            used += [(self._name, other) for other in self._statements]
        statements = [*self._statements.get(name, []), *self._statements.get(EVERYTHING, [])]
        names = {found for statement in statements for found in _names(statement)}
        known = names & (self._statements.keys() | self._imports.keys())
        return list(map(_canonical, statements)), used + [(self._name, other) for other in known]


_parsed = cache(_Module)


def _imported(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[tuple[str, Reference]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias.asname or alias.name.partition(".")[0], (alias.name, EVERYTHING)
        else:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield alias.asname or alias.name, (module, alias.name)


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _computes(node: object) -> bool:
    """False for docstrings, imports, and the block that only type checkers read."""
    if isinstance(node, ast.If):
        return ast.unparse(node.test) != "TYPE_CHECKING"
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not docstring and not isinstance(node, ast.Import | ast.ImportFrom)


def _names(node: ast.AST) -> Iterator[str]:
    """Type hints are followed, also quoted ones, since they lead to an argument's methods."""
    if isinstance(node, ast.Name):
        yield node.id
    for hint in (getattr(node, field, None) for field in ("annotation", "returns")):
        yield from re.findall(r"\w+", ast.unparse(hint)) if hint else ()
    if not isinstance(node, ast.Raise):
        for child in ast.iter_child_nodes(node):
            yield from _names(child)


def _canonical(node: object) -> str:
    """Unlike `ast.dump`, it is the same in every version of Python."""
    if isinstance(node, list):
        return ",".join(map(_canonical, filter(_computes, node)))
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [
        f"{field}={_canonical(value)}"
        for field, value in ast.iter_fields(node)
        if field not in ("annotation", "returns", "exc") and value is not None and value != []
    ]
    return f"{type(node).__name__}({','.join(fields)})"
