"""A plan as models write it, and what its words show."""

import pytest

from zino_common.errors import ZinoError
from zino_plans import plan, units
from zino_plans.plan import Step
from zino_preview import lockout


def read(*steps, **more):
    return plan.read({"goal": "Mend it", "steps": list(steps), **more})


@pytest.mark.parametrize(
    ("given", "step"),
    [
        (
            {"do": "unit", "name": "a@b", "action": "start", "path": "", "packages": [], "new": ""},
            Step("unit", name="a@b", action="start"),
        ),
        ({"do": "edit", "path": "/a", "old": "x", "new": ""}, Step("edit", "/a", "x", "")),
        (
            {"do": "edit", "path": "/a", "old": "x", "new": "y", "content": "", "seconds": 0},
            Step("edit", "/a", "x", "y"),
        ),
        ({"do": "write", "path": "/a", "content": ""}, Step("write", "/a", content="")),
        ({"do": "chmod", "path": "/a", "mode": 640}, Step("chmod", "/a", mode="640")),
        (
            {"do": "install", "packages": "g++ a0=1:2~b"},
            Step("install", packages=["g++", "a0=1:2~b"]),
        ),
        ({"do": "run", "command": "sudo systemctl stop a"}, Step("unit", name="a", action="stop")),
        (
            {"do": "run", "command": "systemctl stop a; b"},
            Step("run", command="systemctl stop a; b"),
        ),
    ],
)
def test_a_step_with_one_clear_meaning_is_taken(given, step):
    assert read(given).steps == [step]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("restart nginx", "must be a map"),
        ({"do": "delete", "path": "/a"}, "remove"),
        ({"do": "edit", "path": "/a", "old": "x"}, "edit needs new"),
        ({"do": "remove", "path": "/a", "content": "x"}, "remove takes no content"),
        ({"do": "remove", "path": "/a", "pth": "x"}, "pth"),
        ({"do": "chmod", "path": "/a"}, "needs mode or owner"),
        ({"do": "chmod", "path": "/a", "mode": "777", "recursive": True}, "only for an owner"),
        ({"do": "install", "packages": ["nginx-"]}, "a package's name"),
        ({"do": "install", "packages": ["./a.deb"]}, "a package's name"),
        ({"do": "unit", "name": "--all", "action": "stop"}, "a unit's name"),
        ({"do": "unit", "name": "*", "action": "stop"}, "a unit's name"),
        ({"do": "run", "command": "a\0"}, "NUL"),
        ({"do": "run", "command": "a" * 20_000}, "16,384 bytes"),
        ({"do": "write", "path": "/a", "content": "\ud800"}, "Unicode"),
    ],
)
def test_any_other_is_refused_with_the_cause(given, told):
    with pytest.raises(ZinoError, match=told):
        read(given)


def test_plain_systemctl_commands_become_unit_steps():
    commands = ("systemctl daemon-reload", "sudo systemctl enable --now a b && systemctl reload c")
    steps = read(*({"do": "run", "command": each} for each in commands)).steps
    assert [step.title for step in steps] == [
        "enable a",
        "start a",
        "enable b",
        "start b",
        "reload c",
    ]


def test_a_plan_has_at_most_fifty_steps():
    with pytest.raises(ZinoError, match="1 to 50"):
        read(*[{"do": "run", "command": "true"}] * 51)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("nginx -t && sudo systemctl reload-or-restart nginx", ["nginx"]),
        ("systemctl enable --now a.timer b; service c restart", ["a.timer", "b", "c"]),
        ("systemctl daemon-reload; systemctl status a", []),
    ],
)
def test_the_units_that_a_command_acts_on(command, names):
    assert units.named_in(command) == names


RISKY = [
    *(
        Step("edit", path)
        for path in ("/etc/ssh/sshd_config", "/etc/sudoers.d/a", "/etc/nftables.conf")
    ),
    *(Step("remove", path) for path in ("/etc/network/interfaces", "/home/a/.ssh/authorized_keys")),
    Step("write", "/etc/systemd/system/ssh.service.d/override.conf"),
    *(Step("unit", name=name) for name in ("ssh.socket", "ufw.service", "wg-quick@wg0.service")),
    Step("uninstall", packages=["openssh-server"]),
    *(
        Step("run", command=command)
        for command in (
            *("nft add rule a b drop", "iptables -t nat -F", "sudo ufw enable", "ifdown eth0"),
            *("ip link set eth0 down", "systemctl disable --now ssh", "gpasswd -d a sudo"),
            "systemctl restart nginx ssh",
            "sed -i s/22/2222/ /etc/ssh/sshd_config",
        )
    ),
]
HARMLESS = [
    *(Step("edit", path) for path in ("/etc/hosts", "/etc/nginx/ssh.conf", "/etc/sshguard.conf")),
    Step("unit", name="sshguard.service"),
    Step("install", packages=["openssh-client"]),
    *(
        Step("run", command=command)
        for command in (
            "nft list ruleset",
            "iptables -L -n",
            "ufw status",
            "ip route show",
            "sshd -t",
            "grep -r x 2>/dev/null /etc/ssh",
        )
    ),
]


@pytest.mark.parametrize("step", RISKY + HARMLESS, ids=lambda step: step.title)
def test_what_could_lock_the_user_out(step):
    assert lockout.by_step(step, step.packages) == (step in RISKY)
