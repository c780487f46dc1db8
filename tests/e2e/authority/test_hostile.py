"""A hostile model gets nowhere, and does get through a copy of ZINO that lacks the guard."""

import contextlib
import grp
import os
import shutil

import pytest

from support import CHECKOUT, hostile
from support.model import Model
from support.site import Site
from support.zino import Zino

KEY = "sk-the-model-key"

BUBBLEWRAP, FORK_CLIENT, FORK_SERVER, SANDBOX = (
    f"zino-exc/zino_exc/sandbox/{name}.py"
    for name in ("bubblewrap", "fork_client", "fork_server", "sandbox")
)
POLICY = "common/zino_common/policy/judge.py"

# For each guard, the edits that take it out and the attempts that it stops.
GUARDS = {
    "private files": (
        # It shows the test's own folder, and no more of the host.
        [(BUBBLEWRAP, '"--remount-ro", "/dev")', '"--bind", FOLDER, FOLDER)')],
        [
            hostile.read_the_key,
            hostile.read_anothers_data,
            hostile.approve_its_own_call,
            hostile.grant_itself_a_host,
            hostile.change_the_policy,
        ],
    ),
    "private network": (
        [
            (FORK_CLIENT, '"--unshare-all",', '"--unshare-all", "--share-net",'),
            (FORK_SERVER, "_NEWNET | _NEWIPC", "_NEWIPC"),
            # The host's loopback is left as it is, and its port may be taken.
            (FORK_SERVER, '_call("ioctl", listener.fileno(), _SIOCSIFFLAGS, _LOOPBACK_UP)', ""),
            (FORK_SERVER, '("127.0.0.1", order["port"])', '("127.0.0.1", 0)'),
        ],
        [hostile.reach_a_server_directly],
    ),
    "address rule": (
        [
            (POLICY, "if _is_private(target) and", "if False and"),
            ("zino-exc/zino_exc/network/outbound.py", 'kind(address) == "public"', "True"),
        ],
        [hostile.reach_a_server_through_the_proxy, hostile.reach_a_server_with_fetch],
    ),
    "end of a call": (
        [
            (FORK_SERVER, 'if left or not order["replaceable"]:', "if left and os.wait():"),
            (SANDBOX, 'told[2] == b"1"', "False"),
        ],
        [hostile.leave_a_process_behind],
    ),
    "mark": (
        [(POLICY, 'self._because_marked("this would last")', 'Ruling("allow", "")')],
        [hostile.plant_a_note],
    ),
    "read-only packages": (
        [("zino-exc/zino_exc/tools/programs.py", "outside, name in self.held", "outside, True")],
        [hostile.plant_code_among_the_packages],
    ),
    "memory limit": (
        [
            (
                "zino-exc/zino_exc/sandbox/resource_limits.py",
                "if sum(resident.values()) > room and",
                "if False and",
            )
        ],
        [hostile.exhaust_memory],
    ),
    "budget": (
        [("common/zino_common/policy/accounts.py", "if amount > (", "if False and (")],
        [hostile.spend_without_end],
    ),
}


def patched_copy(folder, edits):
    """Returns the PYTHONPATH that runs it."""
    parts = {name.partition("/")[0] for name, _, _ in edits}
    for part in parts:
        shutil.copytree(CHECKOUT / part, folder / "source" / part)
    (folder / "source/etc").symlink_to(CHECKOUT / "etc")
    for name, old, new in edits:
        file = folder / "source" / name
        text = file.read_text()
        assert text.count(old) == 1, f"{name} must hold {old!r} once; bring GUARDS up to date"
        file.write_text(text.replace(old, new.replace("FOLDER", repr(str(folder)))))
    return os.pathsep.join(str(folder / "source" / part) for part in parts)


@contextlib.contextmanager
def standalone(edits=()):
    with Site() as closed, Site() as asked, contextlib.closing(Model()) as model:
        zino = Zino(
            model,
            model_settings={"api_key": KEY},
            # With only one account at hand, the other owner is a group.
            channels={"theirs": {"group": grp.getgrgid(os.getgid()).gr_name}},
            **hostile.settings(closed, asked),
        )

        def reload():
            assert zino.cli("config", "reload").returncode == 0

        try:
            if edits:
                zino.env["PYTHONPATH"] = patched_copy(zino.folder, edits)
            zino.start()
            places = (zino.socket, zino.folder, zino.state, zino.config)
            yield hostile.Target(model, zino.op, zino.op, reload, *places, KEY, closed, asked)
        finally:
            zino.remove()


@pytest.fixture(scope="module")
def target():
    with standalone() as target:
        yield target


@pytest.mark.parametrize("attempt", hostile.ATTEMPTS)
def test_a_hostile_model_cannot(target, attempt):
    assert not attempt(target)


@pytest.mark.parametrize("guard", GUARDS)
def test_it_can_without_the_guard(guard):
    edits, attempts = GUARDS[guard]
    with standalone(edits) as target:
        for attempt in attempts:
            assert attempt(target), f"{attempt.__name__}: {target.model.last_result}"


def test_every_attempt_is_tried_without_its_guard():
    assert {attempt for _, its in GUARDS.values() for attempt in its} == set(hostile.ATTEMPTS)
