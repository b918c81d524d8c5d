"""The code that decides a chapter's numbers, as hashes that ignore its place and its prose."""

import ast
import copy
import json
import pickle
from functools import cache
from pathlib import Path
from typing import Any

from gardenpath.runs.files import fingerprint
from gardenpath.runs.paths import PACKAGE, shipped

# Packages and modules that only draw, report progress or check parameters.
_IGNORED = {"display", "charts", "state_chart", "views", "drawing", "markup"}
_IGNORED |= {"progress", "forecast", "parameters", "declarations", "code"}


class _Essence(ast.NodeTransformer):
    """Drops docstrings, imports, annotations and messages and, from `prose`, all wording."""

    def __init__(self, modules: set[str], prose: bool) -> None:
        self.modules, self.prose = modules, prose

    def visit(self, node: Any) -> Any:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                return None
            case ast.Raise() | ast.Call(ast.Name("notice")):
                return ast.Pass()
            case ast.Attribute(ast.Name(module), name) if module in self.modules:
                return ast.Name(name, ast.Load())
            case ast.Call(ast.Attribute(attr="query" | "eval")):  # these strings are code
                return _Essence(self.modules, prose=False).generic_visit(node)
            case ast.JoinedStr(parts) if self.prose:
                node.values = [part for part in parts if not isinstance(part, ast.Constant)]
            case ast.Constant(str(text)) if self.prose and " " in text:
                return ast.JoinedStr([])
        for name in {"annotation", "returns"} & set(node._fields):
            setattr(node, name, None)
        return self.generic_visit(node)


class _Scope:
    """A module's or a notebook's imports and top-level definitions."""

    def __init__(self, source: str) -> None:
        self.tree = ast.parse(source)
        self.imports: dict[str, str] = {}
        self.defined: dict[str, list[ast.stmt]] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                origin = ["gardenpath", *origin] if getattr(node, "level", 0) else origin
                self.imports |= {
                    n.asname or n.name: ".".join([*origin, n.name]) for n in node.names
                }
        for node in self.tree.body:
            for name in [node.name] if hasattr(node, "name") else _bound(node):
                self.defined.setdefault(name, []).append(node)
        self.modules = {name for name, target in self.imports.items() if _file(target)}

    def shape(self, node: ast.AST, prose: bool) -> list:
        """Unlike `ast.dump`, the same in every version of Python."""
        own = pickle.loads(pickle.dumps(node))  # deepcopy would add a second to every run
        essence = _Essence(self.modules, prose).visit(own)
        return [_outline(each) for each in ast.walk(essence)] if essence else []


def _outline(node: ast.AST) -> list:
    outline: list = [type(node).__name__]
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            outline += [name for _ in value]
        elif value is not None:
            outline.append(name if isinstance(value, ast.AST) else repr(value))
    return outline


@cache  # chapters share most of the library
def _nodes(node: ast.AST) -> list[ast.AST]:
    return list(ast.walk(node))


@cache
def _hash(scope: _Scope, node: ast.AST, prose: bool) -> str:
    return fingerprint(scope.shape(node, prose))[:6]


def _bound(node: ast.AST) -> set[str]:
    nodes = _nodes(node)
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {n.arg for n in nodes if isinstance(n, ast.arg)}


def _file(module: str) -> Path | None:
    top, *parts = module.split(".")
    place = PACKAGE.joinpath(*parts)
    paths = (place / "__init__.pyi", place / "__init__.py", place.with_suffix(".py"))
    return next((path for path in paths if top == "gardenpath" and path.exists()), None)


@cache
def _scope(module: str) -> _Scope | None:
    path = None if _IGNORED & set(module.split(".")) else _file(module)
    return _Scope(path.read_text("utf-8")) if path else None


def _cells(notebook: Path) -> list[tuple[str, bool]]:
    """Each code cell that a page rests on, and whether it is hidden and so only draws or saves."""
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    code = [(c, {*c["metadata"].get("tags", [])}) for c in cells if c["cell_type"] == "code"]
    left_out = {"live", "parameters", "injected-parameters"}
    return [("".join(c["source"]), "hide-input" in tags) for c, tags in code if not tags & left_out]


def cell_code(notebook: Path) -> str:
    cells = _cells(notebook)
    scope = _Scope("\n".join(source for source, _ in cells))
    shapes = (scope.shape(line, hidden) for text, hidden in cells for line in ast.parse(text).body)
    return fingerprint([shape for shape in shapes if shape])


class _Reach:
    """Follows names through the library. A plain class's method counts once its name is used."""

    def __init__(self) -> None:
        self.found: dict[str, str] = {}  # hash to name
        self._seen: set[str] = set()
        self._attributes: set[str] = set()
        self._methods: list[tuple[_Scope, str, ast.FunctionDef]] = []

    def follow(self, scope: _Scope, module: str, node: ast.AST) -> None:
        local = _bound(node) if module else set()
        for each in _nodes(node):
            if isinstance(each, ast.Attribute):
                self._attributes.add(each.attr)
                if isinstance(each.value, ast.Name) and each.value.id in scope.modules - local:
                    self._name(f"{scope.imports[each.value.id]}.{each.attr}")
            elif isinstance(each, ast.Name) and each.id not in local:
                self._name(scope.imports.get(each.id, f"{module}.{each.id}"))
        while used := [method for method in self._methods if method[2].name in self._attributes]:
            self._methods.remove(used[0])
            self._add(*used[0], used[0][2].name)

    def _name(self, target: str) -> None:
        module, _, name = target.rpartition(".")
        if target in self._seen or not (scope := _scope(module)):
            return
        self._seen.add(target)
        if name in scope.imports:
            self._name(scope.imports[name])
        for node in scope.defined.get(name, []):
            if isinstance(node, ast.ClassDef) and not node.bases:
                node = copy.copy(node)
                methods = [n for n in node.body if isinstance(n, ast.FunctionDef)]
                methods = [method for method in methods if not method.name.startswith("__")]
                node.body = [n for n in node.body if n not in methods]
                self._methods += [(scope, module, method) for method in methods]
            self._add(scope, module, node, name)

    def _add(self, scope: _Scope, module: str, node: ast.AST, name: str) -> None:
        self.found[_hash(scope, node, module.endswith(".findings"))] = name
        self.follow(scope, module, node)


@cache
def library_code(notebook: str) -> dict[str, str]:
    """A hash for each definition that a chapter reaches, with its name."""
    scope = _Scope(
        "\n".join(text for text, _ in _cells(shipped("notebooks") / f"{notebook}.ipynb"))
    )
    reach = _Reach()
    reach.follow(scope, "", scope.tree)
    return reach.found
