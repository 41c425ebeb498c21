"""The shape of the package, as docs/code.md describes it."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "crossfn"
LAYERS = [
    "core",
    "data",
    "scoring",
    "learning",
    "adapters",
    "compose",
    "models",
    "treatments",
    "steps",
    "ensembles",
    "inference",
    "storage",
    "sql",
]


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}


def imports(sources):
    """Which of the modules each one imports, inside functions and for types too."""
    graph = {module: set() for module in sources}
    for module, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0
                for alias in node.names:
                    submodule = f"{node.module}.{alias.name}"
                    graph[module].add(submodule if submodule in sources else node.module)
    return {module: imported & sources.keys() for module, imported in graph.items()}


def layer(module):
    folder = [*module.split("."), None][1]
    return LAYERS.index(folder) if folder in LAYERS else len(LAYERS)


def check_layout(sources):
    graph = imports(sources)
    downward = [(module, other) for module in graph for other in graph[module] if layer(other) > layer(module)]
    assert downward == [], "against the order"
    graphlib.TopologicalSorter(graph).prepare()


def test_imports_point_up_the_layers_with_no_circle():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    check_layout(SOURCES)


@pytest.mark.parametrize(
    ("module", "imported", "error"),
    [
        ("crossfn.learning.learner", "crossfn.compose.chain", AssertionError),
        ("crossfn.treatments.storage", "crossfn.treatments.treatment", graphlib.CycleError),
    ],
)
def test_that_check_catches_a_deferred_import(module, imported, error):
    with pytest.raises(error):
        check_layout(SOURCES | {module: f"def later():\n    from {imported} import something\n"})


def test_outside_the_core_only_two_calls_reach_the_loop_directly():
    calls = [
        module
        for module, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("run", "run_parts", "_per_fold", "workers")
    ]
    outside = sorted(module for module in calls if layer(module) > 0)
    assert outside == ["crossfn.compose.beside", "crossfn.inference.out_of_bag"]
