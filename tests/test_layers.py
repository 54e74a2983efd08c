"""Which part of the source may import which."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "emulators": [],
    "substructures": ["emulators"],
    "drivers": ["emulators"],
    # The learning parts work on plain arrays. They share only the way to compile.
    "controller.surrogate": ["emulators.compiling", "emulators.vector_math"],
    "controller.sampling": ["emulators.compiling", "controller.surrogate"],
    "controller.inference": ["emulators.compiling", "emulators.vector_math"],
}
PEERS = {"egobox", "emcee", "openturns", "sklearn", "smt"}


def imports_of(package):
    for path in ROOT.joinpath(*package.split(".")).rglob("*.py"):
        here = ".".join(("hybridlab", *path.parent.relative_to(ROOT).parts))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), here)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_layer_imports_only_what_lies_beneath_it(package):
    allowed = tuple(f"hybridlab.{each}." for each in (package, *MAY_IMPORT[package]))
    ours = [(path, name) for path, name in imports_of(package) if name.startswith("hybridlab.")]
    assert ours
    assert [(path, name) for path, name in ours if not f"{name}.".startswith(allowed)] == []


@pytest.mark.parametrize("package", ["emulators", "substructures", "drivers", "controller"])
def test_the_product_imports_no_peer(package):
    assert [(path, name) for path, name in imports_of(package) if name.split(".")[0] in PEERS] == []


def test_emulators_do_no_input_or_output():
    used = {name.split(".")[0] for _, name in imports_of("emulators")}
    assert not used & {"asyncio", "io", "logging", "os", "serial", "socket", "subprocess"}


@pytest.mark.parametrize("package", ["emulators", "substructures", "drivers", "controller"])
def test_the_product_imports_only_public_names_of_libraries(package):
    theirs = [(path, name) for path, name in imports_of(package) if not name.startswith("hybridlab.")]
    assert [(path, name) for path, name in theirs if re.search(r"(^|\.)_[^_]|^numba\.core", name)] == []
