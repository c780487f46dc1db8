"""What is put off until its first use behaves as if it had not been."""

import ast
import copy
import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

from zino_common import api, lazy, ops


@pytest.fixture(params=[dataclasses.dataclass, lazy.dataclass], ids=["standard", "lazy"])
def classes(request):
    @request.param
    class Base:
        name: str
        tags: list = dataclasses.field(default_factory=list, repr=False)
        user: str = dataclasses.field(default="me", kw_only=True)

        def __post_init__(self):
            self.name = self.name.lower()

    @request.param
    class Derived(Base):
        size: int = 0

    return Base, Derived


@pytest.mark.parametrize("order", [1, -1])
def test_a_class_and_its_subclass_each_get_their_own_methods(classes, order):
    made = [(kind("A"), kind("a")) for kind in classes[::order]][::order]
    (base, same), (derived, _) = made
    assert vars(base) == {"name": "a", "tags": [], "user": "me"}
    assert base == same != derived and base.tags is not same.tags
    assert derived == copy.deepcopy(derived) != dataclasses.replace(derived, size=1)
    assert repr(derived).endswith(".Derived(name='a', user='me', size=0)")


def test_the_first_call_checks_its_arguments_and_nothing_is_hashable(classes):
    base, derived = classes
    with pytest.raises(TypeError, match="positional"):
        derived("a", [], 1, "you")
    with pytest.raises(TypeError, match="unhashable"):
        hash(base("a"))
    assert derived.__match_args__ == ("name", "tags", "size")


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
