"""Decides whether a need is allowed, asked about or denied, and says why. A judge does no I/O."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from zino_common.api import Grant, GrantKind, Verdict
from zino_common.config.settings import Mode, Policy, Rule
from zino_common.ops import Need
from zino_common.policy import hosts, paths
from zino_common.policy.host_access import HOST_READ, HOST_WRITE, QUOTE_FILES, switched_off
from zino_common.policy.rules import ParsedRule, read

from .callers import Caller

_STRICTNESS = ("allow", "ask", "deny")
_PACKAGES = ("python-packages", "npm")
"""The named grants whose holder can leave code for every channel of its project."""


@dataclass
class GrantState:
    """What the user has approved, and what the channel has been through."""

    grants: list[Grant] = field(default_factory=list)
    """A yes for the call in hand alone has the id 0."""
    marked: str | None = None
    reached: set[str] = field(default_factory=set)


@dataclass
class Ruling(Verdict):
    grant: tuple[GrantKind, str] | None = None
    """What a yes to it would grant."""
    may_last: bool = True
    """If not, a lasting grant would not spare the next such question."""


@dataclass
class Judge:
    """For one caller's use of one tool."""

    policy: Policy
    caller: Caller
    agent: str
    tool: str
    channel: str | None = None
    mode: Mode | None = None
    narrowing: list[Rule] = field(default_factory=list)
    standing: GrantState = field(default_factory=GrantState)
    named_hosts: dict[str, list[str]] = field(default_factory=dict)

    def rule_on(self, need: Need) -> Ruling:
        """For a call, `need.subject` is the fingerprint of its arguments."""
        if self.tool in switched_off(self.policy.host):
            return Ruling("deny", f"policy.host is {self.policy.host}", "root can change that")
        ruling = self._usually(need)
        if need.confirm is None or ruling.action == "deny":
            return ruling
        if "never" in (self.mode, self.policy.mode):
            return Ruling("deny", f"{need.confirm}, and the mode is never")
        return Ruling("ask", need.confirm)

    def _usually(self, need: Need) -> Ruling:
        ruling = getattr(self, f"_on_{need.kind}")(need)
        assert isinstance(ruling, Ruling)
        if ruling.action != "ask":
            return ruling
        if grant := self._covering(ruling, need):
            return Ruling("allow", f"you granted it (grant {grant.grant_id})")
        if ruling.grant and not self._could_plant(need):
            ruling.remedy = shlex.join(["zino-cli", "grants", "add", *ruling.grant])
        mode = self.mode or self.policy.mode
        if mode == "bypass" and self.caller.is_among(self.policy.bypass):
            return Ruling("allow", "the mode is bypass")
        if self.policy.mode == "never" or mode == "never":
            return Ruling("deny", f"{ruling.reason}, and the mode is never", ruling.remedy)
        if mode == "edits" and need.kind == "call" and need.edits:
            return Ruling("allow", "the mode accepts edits")
        return ruling

    def _on_call(self, need: Need) -> Ruling:
        def on(path: str | None) -> Ruling:
            def about(rule: Rule) -> bool:
                covers = path is not None and any(paths.matches(p, path) for p in rule.path)
                return covers or not (rule.path or rule.host or rule.secret or rule.mail)

            confined = "it stays in the sandbox, and " * (self.tool not in HOST_READ + HOST_WRITE)
            default = Ruling("allow", f"{confined}no rule is against it")
            return self._by_rules(about, default, f"tool: {self.tool}")

        ruling = _strictest(map(on, need.paths) if need.paths else [on(None)])
        ruling.grant = ("call", need.subject)
        return ruling

    def _on_host(self, need: Need) -> Ruling:
        target = need.subject
        if _is_private(target) and not self._names(target):
            reason = "it is a private address, which no rule names"
            return Ruling("deny", reason, self._rule_to_add(f'host: "{target}"'))
        ruling = self._by_host_rules(target)
        known = target in self.standing.reached or self._names(target)
        if ruling.action == "allow" and self.standing.marked and not known:
            ruling = self._because_marked("this host is new to it")
        groups = (name for name, its in self.named_hosts.items() if self._admit(its, target))
        ruling.grant = next((("named", name) for name in groups), ("host", target))
        return ruling

    def _on_named(self, need: Need) -> Ruling:
        if need.subject not in self.named_hosts:
            known = ", ".join(self.named_hosts) or "none"
            return Ruling("deny", f"there is no such grant; there are: {known}")
        rulings = [self._by_host_rules(host) for host in self.named_hosts[need.subject]]
        ruling = _strictest(rulings or [Ruling("ask", "no rule allows it")])
        if ruling.action != "deny" and self._could_plant(need):
            ruling = self._because_marked("what is installed would last, so each install is asked")
            ruling.may_last = False
        elif ruling.action == "allow" and self.standing.marked:
            ruling = self._because_marked("no grant covers it")
        ruling.grant = ("named", need.subject)
        return ruling

    def _on_secret(self, need: Need) -> Ruling:
        def about(rule: ParsedRule) -> bool:
            return rule.selects("secret", [need.subject])

        default = Ruling("allow", "the secret is configured, and no rule is against it")
        return self._by_rules(about, default, f"secret: {need.subject}")

    def _on_mail(self, need: Need) -> Ruling:
        address = need.subject

        def about(rule: ParsedRule) -> bool:
            return rule.selects("mail", [address])

        default = Ruling("ask", "it leaves the sandbox")
        ruling = self._by_rules(about, default, f'mail: "{address}"')
        allowing = (rule for _, rule in self._administrators if rule.action == "allow")
        named = any(address in rule.mail for rule in allowing)
        if ruling.action == "allow" and self.standing.marked and not named:
            ruling = self._because_marked("only a wildcard allows this address")
        ruling.grant = ("mail", address)
        return ruling

    def _on_last(self, need: Need) -> Ruling:
        if self.standing.marked:
            return self._because_marked("this would last")
        return Ruling("allow", "the channel holds no outside content")

    def on_mount(self, path: str) -> Ruling:
        """Whether a path of the host can be granted. zino-exc reads it with rights of its own."""

        def about(rule: Rule) -> bool:
            # A mount shows all that lies below it, so nothing there may be denied.
            touches = paths.overlaps if rule.action == "deny" else paths.matches
            return any(touches(pattern, path) for pattern in rule.path)

        remedy = f'path: "{path}"'
        default = Ruling("deny", "no rule names this path", self._rule_to_add(remedy))
        return self._by_rules(about, default, remedy)

    def mounts(self) -> list[str]:
        granted = (grant.subject for grant in self.standing.grants if grant.kind == "path")
        return [path for path in granted if self.on_mount(path).action != "deny"]

    def hidden_paths(self) -> list[str]:
        """What a walk of a folder must leave out, since reading it would be asked or denied."""
        every = [rule for _, rule in [*self._administrators, *self._own]]
        hidden = [pattern for rule in every if rule.action != "allow" for pattern in rule.path]
        if self.tool in QUOTE_FILES:
            hidden += replace(self, tool="host_read").hidden_paths()
        return hidden

    def private_networks(self, target: str) -> list[str]:
        """Those that the administrator names for this port, less what an earlier rule denies."""
        port, named, denied = hosts.split(target)[1], list[hosts.Network](), list[hosts.Network]()
        own_denials = [each for each in self._own if each[1].action == "deny"]
        for _, rule in own_denials + self._administrators:
            for pattern in (p for p in rule.host if hosts.split(p)[1] in (None, port)):
                if rule.action == "deny":
                    denied += hosts.networks(pattern)
                else:
                    named += _without(hosts.networks(pattern), denied)
        return list(map(str, named))

    def _by_host_rules(self, target: str) -> Ruling:
        def about(rule: Rule) -> bool:
            return any(hosts.matches(pattern, target) for pattern in rule.host)

        return self._by_rules(about, Ruling("ask", "it leaves the sandbox"), f'host: "{target}"')

    def _by_rules(self, about: Callable[[ParsedRule], bool], default: Ruling, what: str) -> Ruling:
        """The administrator's first rule that applies, unless one of the user's is stricter."""
        ruling = default
        for name, rule in self._administrators:
            if about(rule):
                remedy = self._rule_to_add(what) if rule.action == "deny" else None
                ruling = Ruling(rule.action, f"{name} says {rule.action}", remedy)
                break
        own = [
            Ruling(rule.action, f"{name} says {rule.action}", f"remove {name}")
            for name, rule in self._own
            if about(rule)
        ]
        return _strictest([ruling, *own])

    @cached_property
    def _administrators(self) -> list[tuple[str, ParsedRule]]:
        return list(self._concerning(self.policy.rules, "policy.rules[{}]", own=False))

    @cached_property
    def _own(self) -> list[tuple[str, ParsedRule]]:
        return list(self._concerning(self.narrowing, "your own rules[{}]", own=True))

    def _concerning(
        self, written: list[Rule], name: str, *, own: bool
    ) -> Iterator[tuple[str, ParsedRule]]:
        """Every rule comes through here, so none is matched but by its reading."""
        facts: dict[str, Iterable[str]] = {
            "user": [self.caller.user],
            "group": self.caller.groups,
            "agent": [self.agent],
            "tool": [self.tool],
        }
        for index, each in enumerate(written):
            rule = read(each, own=own)
            if all(rule.selects(key, names) for key, names in facts.items() if getattr(rule, key)):
                yield name.format(index), rule

    def _could_plant(self, need: Need) -> bool:
        """Reaching the index can't: only the named need makes the packages' folder writable."""
        return need.kind == "named" and need.subject in _PACKAGES and bool(self.standing.marked)

    def _names(self, target: str) -> bool:
        patterns = (
            p for _, rule in self._administrators if rule.action != "deny" for p in rule.host
        )
        return any("*" not in pattern and hosts.matches(pattern, target) for pattern in patterns)

    def _covering(self, ruling: Ruling, need: Need) -> Grant | None:
        def covers(grant: Grant) -> bool:
            for_this_work = grant.grant_id == 0 or grant.job is not None
            if self._could_plant(need) and not for_this_work:
                return False
            if need.kind != "host":
                return (grant.kind, grant.subject) == ruling.grant
            its_hosts = {"host": [grant.subject], "named": self.named_hosts.get(grant.subject, [])}
            return self._admit(its_hosts.get(grant.kind, []), need.subject)

        return next(filter(covers, self.standing.grants), None)

    def _admit(self, granted: list[str], target: str) -> bool:
        """A marked channel reaches no new host through a wildcard."""
        if self.standing.marked and target not in self.standing.reached:
            granted = [pattern for pattern in granted if "*" not in pattern]
        return any(hosts.matches(pattern, target) for pattern in granted)

    def _because_marked(self, and_so: str) -> Ruling:
        unmark = shlex.join(["zino-cli", "channels", "unmark", self.channel or ""])
        reason = f"the channel holds outside content ({self.standing.marked}), and {and_so}"
        return Ruling(
            "ask", reason, unmark if self.channel else "send it again without that content"
        )

    def _rule_to_add(self, what: str) -> str:
        rule = f"{{action: allow, user: {self.caller.user}, {what}}}"
        return f"root can put {rule} first in policy.rules, then run: systemctl reload zino-daemon"


@dataclass
class Judges:
    """One judge for a turn's agent and for each that it works for. The strictest decides."""

    judges: list[Judge]

    @property
    def marked(self) -> str | None:
        return self.judges[0].standing.marked

    def know(self, named_hosts: dict[str, list[str]]) -> None:
        for judge in self.judges:
            judge.named_hosts = named_hosts

    def rule_on(self, need: Need) -> Ruling:
        return _strictest(judge.rule_on(need) for judge in self.judges)

    def hidden_paths(self) -> list[str]:
        return [path for judge in self.judges for path in judge.hidden_paths()]

    def mounts(self) -> list[str]:
        return _common([judge.mounts() for judge in self.judges])

    def private_networks(self, target: str) -> list[str]:
        return _common([judge.private_networks(target) for judge in self.judges])


def _common(lists: list[list[str]]) -> list[str]:
    return [item for item in lists[0] if all(item in other for other in lists)]


def _strictest(rulings: Iterable[Ruling]) -> Ruling:
    return max(rulings, key=lambda ruling: _STRICTNESS.index(ruling.action))


def _is_private(target: str) -> bool:
    """On its face, which spares the user a question. zino-exc judges again after resolving."""
    return any(not network.is_global for network in hosts.networks(target))


def _without(networks: list[hosts.Network], holes: list[hosts.Network]) -> list[hosts.Network]:
    for hole in holes:
        kept: list[hosts.Network] = []
        for network in networks:
            if network.version != hole.version or not network.overlaps(hole):
                kept.append(network)
            elif hole.prefixlen > network.prefixlen:
                kept += network.address_exclude(hole)  # type: ignore[arg-type]
        networks = kept
    return networks
