"""Imports point one way."""

import ast
import graphlib

from tests.support import ROOT

LAYERS = ["model", "data", "learn", "codegen", "device", "importers", "search", "report", "cli"]


def imports():
    """For each module of the package, the modules of the package that it imports as it runs."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in ROOT.glob("id3gen/*/*.py")
    }
    graph = {}
    for module, path in paths.items():
        tree = ast.parse(path.read_text(encoding="utf-8"))
        tree.body = [node for node in tree.body if not is_for_type_checkers(node)]
        named = {
            name
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        }
        graph[module] = named & paths.keys()
    return graph


def is_for_type_checkers(node):
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


def test_no_module_imports_a_higher_layer():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    graph = imports()
    assert not [(m, used) for m in graph for used in graph[m] if layer(used) > layer(m)]


def test_there_is_no_import_cycle():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph) > 50
