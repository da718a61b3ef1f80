import ast
import re
from graphlib import TopologicalSorter

from tests.support import ROOT

PACKAGE = ROOT / "riskcore"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports():
    """(module, the dotted name that it imports)"""
    for module, path in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, origin + name.name) for name in node.names)


def test_imports_point_down_the_documented_layers():
    table = (ROOT / "docs" / "architecture.md").read_text().split("## Layers")[1].split("## ")[0]
    rows = [re.findall(r"`(\w+)`", row) for row in re.findall(r"^\| (`.*?) \|", table, re.M)]
    depth = {module: row for row, modules in enumerate(rows) for module in modules}
    upward = [
        (module, name)
        for module, name in imports()
        if name.startswith("riskcore.")
        and module != "riskcore"
        and "__" not in module + name
        and depth[name.split(".")[1]] < depth[module.split(".")[1]]
    ]
    assert upward == []


def test_no_module_imports_itself_by_way_of_others():
    needs = {}
    for module, name in imports():
        name = name if name in MODULES else name.rpartition(".")[0]
        if name in MODULES and name != "riskcore":
            needs.setdefault(module, set()).add(name)
    assert set(TopologicalSorter(needs).static_order()) >= needs.keys()  # raises at a circle


def test_only_the_ui_imports_streamlit():
    users = {module.split(".")[1] for module, name in imports() if name.startswith("streamlit")}
    assert users == {"ui"}


def test_at_most_six_modules_lie_at_the_top():
    assert len(list(PACKAGE.glob("*.py"))) <= 6
