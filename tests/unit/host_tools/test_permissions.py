"""Owners and modes along a path. ACLs and flags are tried in the packages' tests."""

import os
import tempfile
from pathlib import Path

import pytest

from zino_host_tools import permissions
from zino_host_tools.query import Scope


@pytest.fixture
def site():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        top = Path(name)
        (top / "real/html").mkdir(parents=True)
        (top / "real/html/page").touch()
        (top / "site").symlink_to("real/html")
        for path in (top, top / "real", top / "real/html", top / "real/html/page"):
            path.chmod(0o755)
        yield top


def denial(path, right):
    found = permissions.denial(str(path), "nobody", right, Scope())
    return found and (Path(found.entry.path).name, found.right)


def test_links_are_followed_and_shown_as_far_as_the_path_exists(site):
    lines = permissions.described(f"{site}/site/gone", Scope()).splitlines()
    assert lines[-4].startswith("lrwx") and lines[-4].endswith(f"{site}/site -> real/html")
    assert lines[-2].startswith("drwxr-xr-x") and lines[-2].endswith(f" {site}/real/html")
    assert lines[-1] == f"{site}/real/html/gone: No such file or directory."


def test_a_circle_of_links_ends(site):
    os.symlink("loop", site / "loop")
    assert permissions.described(f"{site}/loop", Scope()).endswith("round in a circle.")


def test_what_the_policy_hides_is_not_shown_through_a_link(site):
    said = permissions.described(f"{site}/site/page", Scope([f"{site}/real"]))
    assert said.endswith("the policy keeps it out.") and "page" not in said


def test_the_first_part_that_keeps_a_user_out_is_named(site):
    page = site / "site/page"
    assert denial(page, "r") is None
    assert denial(page, "w") == ("page", "w")
    assert denial(site / "site/new", "w") == ("html", "w")
    assert denial(site / "site/new", "r") is None
    (site / "real").chmod(0o744)
    assert denial(page, "r") == ("real", "x")
