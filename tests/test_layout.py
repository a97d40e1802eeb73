"""A package imports only those below it, and a method is named only where it is defined."""

import ast
import graphlib
import re
from pathlib import Path

import sarjax
from sarjax.methods.registry import METHODS

ROOT = Path(sarjax.__file__).parent
TOP_DOWN = [
    "main",
    "cli",
    "bench",
    "tables",
    "interface",
    "azimuths",
    "generated",
    "run",
    "model",
    "labels",
    "reports",
    "evaluation",
    "auxiliary",
    "training",
    "configs",
    "methods",
    "models",
    "metrics",
    "data",
    "physics",
    "canvas",
    "progress",
    "options",
    "ownership",
    "storage",
    "heap",
    "errors",
]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in ROOT.rglob("*.py")
    if path.name != "__init__.py"
}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sarjax"):
            names = (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
            yield from SOURCES.keys() & {name.removeprefix("sarjax.") for name in names}


def test_imports_go_down_and_never_in_a_circle():
    graph = {name: set(imported(tree)) for name, tree in SOURCES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(SOURCES)
    level = {name: TOP_DOWN.index(name.partition(".")[0]) for name in SOURCES}
    assert not [(name, other) for name in graph for other in graph[name] if level[other] < level[name]]


def test_no_code_outside_the_methods_and_the_tables_names_a_method():
    outside = {
        name: tree for name, tree in SOURCES.items() if not re.match(r"methods|tables\.definitions", name)
    }
    for name, tree in outside.items():
        words = {getattr(node, "attr", getattr(node, "value", None)) for node in ast.walk(tree)}
        assert not words & {*METHODS, "phi"}, name
