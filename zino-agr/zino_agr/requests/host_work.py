"""Reads whether a request is to repair this machine, or to set something up on it. English only."""

import re
from typing import Literal

from zino_common.prompt.parts import Intent

from .mentions import paths_in

Kind = Literal["explain", "repair", "install", "service", "timer"]
"""To `explain` a fault is to find it and change nothing."""

_SYMPTOM = (
    r"\b(?:is|are|was|were|been|went|gone|still|goes|now)(?: \w+){0,3} (?:down|dead|broken|gone"
    r"|full|unreachable|offline|failing|missing|empty)\b|\b(?:broke|crash|refus|denied|expired"
    r"|fail(?:s|ed|ing)\b|errors?\b|time[sd]? out|timing out|hangs|dies|died|forbidden|warn"
    r"|bad gateway|any ?more|no longer|no space|out of (?:space|inodes)|[45]0[0-4]\b|stopped|stays"
    r"|kept back|grows|filling|complain|unavailable|ignored|stuck|wrong\b)"
    r"|(?:n.t|\bnot|\bnever|cannot|unable to|nobody can|no one can) (?:\w+ )?(?:start|run|ran|work"
    r"|load|connect|reach|log|resolv|come|respond|answer|send|sav|install|updat|upgrad|open|serv"
    r"|fire|ssh|writ|deliver|rotat|be|boot|get|show|listen|happen|appear|access|find)"
)
_SUBJECT = (
    r"\b(?:servers?|services?|daemons?|units?|systemd|(?:web ?)?sites?|api|backups?|timers?|cron\w*"
    r"|apt(?:-get)?|dpkg|packages?|disks?|volume|partition|ports?|firewall|certificates?|https?|tls"
    r"|dns|ssh\w?|smtp|database|proxy|load.balancer|broker|logs?|machine|reboot|nginx|apache2?"
    r"|postfix|exim4?|postgres\w*|mysql|mariadb|redis|haproxy|bind9|dnsmasq|unbound|mosquitto"
    r"|lighttpd|dovecot|samba|memcached|php-fpm|logrotate|rsyslog|nftables|fail2ban)\b"
    r"|(?<![\w/])/(?:etc|var|srv|opt|usr|run)/|\b[a-z]\w*\.(?:[a-z]\w*\.\w+|internal|lan|local)\b"
    r"|\b[a-z]+-[a-z]+ (?:keeps|won.t|fails|has (?:been|stopped)|is (?:down|fail)|crash|doesn.t st)"
)
_ORDER = (
    r"\b(?:fix|repair|mend|sort (?:\w+ )?out|put (?:\w+ )?right|get (?:\w+ ){1,4}(?:back|again|up"
    r"|work|run|going)|bring (?:\w+ ){1,3}(?:back|up)|make (?:\w+ ){1,4}(?:work|run|start)|restore"
    r"|free (?:up|some)|renew)"
)
_SOMEWHERE_ELSE = (
    r"\bhow (?:do|can|could|should|would|to)\b|\b(?:what does .{0,80}mean|in general|an example"
    r"|remind me|remember|translate|draft|write (?:an?|me|the)|poem|story|summari[sz]e)\b|```"
    r"|\b(?:unit tests?|(?:the|my) (?:code|tests?))\b|^(?:each|every)\b[^,.]{0,30},"
)
_ONLY_ASKS = (
    r"\b(?:don.t|do not|without) (?:chang|touch|fix|modif|restart|do anything)|change nothing"
    r"|\b(?:just|only) (?:tell|explain|look|find)"
)
_QUESTION = r"\b(?:why|what(?:.s| is) (?:wrong|going on|the matter)|explain|diagnose|any idea)\b"
_SURVEY = r"^\W*(?:wh(?:ich|at|en|o)|how|is|are|has|have|did|do|does|any|list|show|count|check)\b"
_PROGRAM = r"(?<![\w/])/(?:opt|usr|srv|var|home|root)/\S"
_SETS_UP = r"\b(?:set ?up|install|configure|add|create|serve|host|publish)\b"
_A_DAEMON = (
    r"\b(?:nginx|apache2?|lighttpd|mosquitto|mqtt|dnsmasq|unbound|redis|memcached|haproxy|chrony"
    r"|fail2ban|postgres\w*|mariadb|rsyncd|(?:web ?)?site|virtual host|vhost)\b"
)
_REPEATS = r"\b(?:every|each|daily|nightly|hourly|weekly|monthly|timer|\w+days)\b"


def kind_of(request: str, intent: Intent | None) -> Kind | None:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, request, re.IGNORECASE))

    in_workspace = any(not path.startswith("/") for path in paths_in(request))
    if has(_SOMEWHERE_ELSE) or (in_workspace and not has(r"\.(?:conf|cfg|log|html)\b.*\bserver")):
        return None
    is_order = has(_ORDER) and not has(_ONLY_ASKS)
    is_survey = has(_SURVEY) and not has(r"^have /")
    if not (is_survey or has(_ORDER) or has(_ONLY_ASKS) or has(_QUESTION)):
        starts = has(_PROGRAM) and has(r"\b(?:run|start|launch|turn|make|set ?up|create|have)")
        if starts and has(r"\b(?:as|into) an? (?:\w+ )?(?:service|daemon)|\bat boot\b"):
            return "timer" if has(r"\btimer\b") else "service"
        if starts and has(_REPEATS) and not has(_SYMPTOM):
            return "timer"
        if has(rf"(?:^|[.!] |please |you |to ){_SETS_UP}") and has(_A_DAEMON) and not has(_SYMPTOM):
            return "install"
    is_here = has(_SUBJECT) or (intent in ("machine", "administer") and is_order)
    if not is_here or not (has(_SYMPTOM) or (is_order and not has(r"(?<![\w/])/etc/"))):
        return None
    if is_order:
        return "repair"
    if has(_QUESTION) or has(_ONLY_ASKS):
        return "explain"
    return None if is_survey else "repair"
