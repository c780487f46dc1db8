"""Whether a step could lock the user out: sshd, logins, the firewall, the network."""

import re

from zino_plans import units
from zino_plans.plan import Step

CONFIRM_SECONDS = 300

_SERVICES = (
    r"(?:sshd?|dropbear|nftables|ufw|firewalld|ferm|shorewall6?|fail2ban|netfilter-persistent"
    r"|ip6?tables|networking|systemd-networkd|NetworkManager|dhcpcd|wpa_supplicant|ifup"
    r"|wg-quick|openvpn(?:-client|-server)?|tailscaled|sssd)"
)
_UNIT = re.compile(rf"{_SERVICES}(?:@[^/]*)?(?:\.service|\.socket)?")
_PATH = re.compile(
    r"/etc/(?:ssh|sudo(?:ers(?:\.d)?|\.conf)|pam\.d|security|passwd|shadow|group|nsswitch\.conf"
    r"|hosts\.(?:allow|deny)|nftables[^/]*|network|netplan|systemd/network|wireguard|dhcpcd\.conf"
    rf"|(?:default/|systemd/system/(?:[^/]*/)?)?{_SERVICES}(?:[@.][^/]*)?)(?:/.*)?"
    r"|.*/\.ssh(?:/authorized_keys2?)?"
)
_PACKAGE = re.compile(
    rf"{_SERVICES}|openssh-server|sudo|iptables-persistent|ifupdown2?|iproute2|network-manager"
    r"|netplan\.io|isc-dhcp-client|libpam-modules|wireguard-tools"
)
_COMMAND = re.compile(
    r"\bnft +(?!list\b|-c\b|--check\b|-[ajn]+ +list\b)"
    r"|\bip6?tables(?:-nft|-legacy)?(?:-restore\b| [^;&|\n]{0,200}?(?<= )(?:-[ADFIPRX]|--(?:append"
    r"|delete|flush|insert|policy|replace))\b)"
    r"|\bufw +(?!status\b|show\b|app\b)|\bfirewall-cmd +(?!--(?:list|get|query|state))"
    r"|\bip(?: +-\w+){0,4} +(?:l|link|a|addr|address|r|route|rule) +(?:set|add|del|flush|repl|chan)"
    r"|\b(?:ifdown|netplan +apply|wg-quick +(?:up|down)|usermod|deluser|userdel|gpasswd)\b"
    r"|\b(?:nmcli +\w+|networkctl) +(?:up|down|mod|del|disconnect|off|reload|reconfigure)"
    r"|(?:(?:\bsed +-i|\b(?:tee|cp|mv|rm|chmod|chown)\b)[^;&|\n]{0,300}?|> *)"
    r"/etc/(?:ssh|sudoers|pam\.d|network)\b"
)


def by_step(step: Step, packages: list[str]) -> bool:
    """`packages` are all that it installs or removes."""
    return bool(
        _PATH.fullmatch(step.path)
        or _UNIT.fullmatch(step.name)
        or any(_PACKAGE.fullmatch(re.split("[:=]", name)[0]) for name in packages)
        or by_command(step.command)
    )


def by_command(command: str) -> bool:
    """As far as its words show."""
    return bool(_COMMAND.search(command) or any(map(_UNIT.fullmatch, units.named_in(command))))
