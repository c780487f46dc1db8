"""Tests of the Debian packages. They need root: see `make test-deb`."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from guests import roots
from harness.system import System
from support import CHECKOUT

RELEASES = os.environ.get("RELEASES", "bookworm trixie").split()
FOR_TESTS = [
    "acl",
    "apache2",
    "curl",
    "dpkg-repack",
    "e2fsprogs",
    "iproute2",
    "jq",
    "mosquitto",
    "nftables",
    "nginx",
    "openssh-server",
    "passwd",
    "podman",
    "socat",
    "sudo",
    "ufw",
]
"""What a test may install in its guest."""


@pytest.fixture(scope="session")
def scratch():
    assert os.geteuid() == 0, "Guests need root: run make test-deb."
    # Not pytest's tmp_path, which would keep the guests' files of the last three runs.
    with tempfile.TemporaryDirectory(prefix="zino-guests-") as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def shared(tmp_path_factory, worker_id):
    """A folder for what one worker makes for all."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def repositories(shared):
    """The packages of this tree, as `zino`, and places for others."""
    folders = {name: shared / name for name in ("zino", "newer", "vector")}
    for folder in folders.values():
        folder.mkdir(exist_ok=True)
    _build(folders["zino"])
    return folders


@pytest.fixture(scope="session")
def newer(repositories):
    """Fills that repository with the same packages, at a higher version."""
    _build(repositories["newer"], "+newer")


@contextlib.contextmanager
def _locked(folder):
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build(folder, *suffix):
    with _locked(folder):
        if not (folder / "Release").exists():
            subprocess.run([CHECKOUT / "scripts/build-debs", folder, *suffix], check=True)


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def boot(release, repositories, scratch):
    """Boots a guest: a new Debian, or a copy of what another guest left."""
    archive = roots.archive(release, roots.needs_of(repositories["zino"]) + FOR_TESTS)

    @contextlib.contextmanager
    def boot(layers=None, *, keep=False):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        shares = {"debian": archive, **repositories}
        with System(folder, layers or [roots.root(release)], shares) as system:
            if not layers:
                system.use_repositories("debian", "zino")
                system.add_users("alice", "bob", "outsider")
            yield system
            log = system.log()
        assert "Traceback" not in log, log
        if not keep:
            shutil.rmtree(folder)

    return boot


@pytest.fixture(scope="session")
def installed(boot, release, shared):
    """The layers of a Debian that has ZINO installed, and alice and bob in its group."""
    with _locked(layer := shared / release):
        if not layer.exists():
            with boot(keep=True) as system:
                system.apt("install zino")
                system.add_to_group("alice", "bob")
            system.layers[0].rename(layer)
    return [layer, roots.root(release)]


@pytest.fixture
def debian(boot):
    """A new Debian whose apt knows ZINO. Its users are alice, bob and outsider."""
    with boot() as system:
        yield system


@pytest.fixture
def own_zino(boot, installed):
    """An installed ZINO, set up with the scripted model, that the test may harm."""
    with boot(installed) as system:
        system.set_up()
        yield system


@pytest.fixture(scope="session")
def _shared_zino(boot, installed):
    with boot(installed) as system:
        system.set_up()
        yield system


@pytest.fixture
def zino(_shared_zino):
    """As `own_zino`, but shared by the tests that leave it in working order."""
    _shared_zino.model.reset()
    return _shared_zino


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A failure comes with the end of the guest's journal."""
    report = yield
    if report.failed and call.when == "call":
        for name, value in item.funcargs.items():
            if isinstance(value, System) and not name.startswith("_"):
                report.sections.append(("journal", "\n".join(value.log().splitlines()[-60:])))
    return report
