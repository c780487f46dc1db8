"""The optional package, whose libraries must work inside zino-mem's unit."""

import platform
import subprocess

import pytest

from support import CHECKOUT


def test_the_vector_package_finds_by_meaning_in_either_index(release, repositories, own_zino):
    if release != platform.freedesktop_os_release().get("VERSION_CODENAME"):
        pytest.skip(f"zino-mem-vector is built for this machine's Python, not for {release}'s")
    subprocess.run([CHECKOUT / "scripts/build-vector-deb", repositories["vector"]], check=True)
    own_zino.apt("install /srv/vector/zino-mem-vector_*.deb")
    own_zino.ask("Our kitten sleeps on the sofa.")
    own_zino.ask("The invoice is overdue.", channel="work")
    for index in ("embedded", "/var/lib/zino/mem/qdrant"):
        own_zino.configure(memory={"embedder": "local", "index": index})
        own_zino.run("zino-cli config reload")
        found = own_zino.cli("memory search feline")["results"]
        assert "text alone" not in own_zino.log()
        assert "kitten" in found[0]["user"]
