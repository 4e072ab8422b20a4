import ast
import sys
from pathlib import Path

from refbench import reference


def test_reference_imports_only_numpy_scipy_and_itself():
    allowed = {"numpy", "scipy", *sys.stdlib_module_names}
    for path in Path(reference.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]:
                    assert name.split(".")[0] in allowed or name.startswith("refbench.reference"), f"{path}: {name}"
