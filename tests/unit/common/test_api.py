import ast
import subprocess
import sys
from pathlib import Path

import pytest

from zino_common import api, ops


def defined_in(path):
    for node in ast.parse(path.read_text()).body:
        match node:
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)):
                yield name
            case ast.Assign([ast.Name(name)]):
                yield name
            case ast.ImportFrom():
                yield from (alias.name for alias in node.names if alias.asname == alias.name)


@pytest.mark.parametrize("package", [api, ops])
def test_the_package_offers_each_public_name_of_its_modules_once(package):
    paths = list(Path(package.__file__).parent.glob("[a-z]*.py"))
    names = [name for path in paths for name in defined_in(path) if not name.startswith("_")]
    assert dir(package) == sorted(names)
    assert not hasattr(package, "Missing")


def test_a_name_loads_only_its_own_module():
    code = "import sys; from zino_common import api; api.Chunk; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if ".api." in name] == ["zino_common.api.events"]
