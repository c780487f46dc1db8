"""Reads whether a request is to repair this machine, or to set something up on it. English only.

It goes by how each clause begins, since "fix" or "failed" anywhere else may be quoted or denied.
"""

import re

from .parts import HostWork, HostWorkKind, Intent

_LONGEST = 2000
_CLAUSE_END = r"[.!?;:,](?:\s+|$)|[!?\n]+|```| (?:and|but|then|so) | - "
_POLITE = (
    r"^\W*(?:(?:please|just|now|also|then|and|so|yes|ok(?:ay)?|if so|help me(?: to)?|try to|go"
    r"|(?:can|could|would|will) you|i(?:.d like| want| need) you to|we need to|let.s)\b\W*)*"
)

_NOT = r"(?:n['\u2019]t|\b(?:wo|ca|do|does|did|is|has)nt|\bnot|\bnever|\bcannot)"
_FAILS = (
    rf"(?:{_NOT}|unable to|fail\w* to|nobody can|no one can) (?:\w+ )?(?:start"
    r"|run|ran|work|load|connect|reach|log|resolv|com[ei]|respond|answer|send|sav|install|updat"
    r"|upgrad|open|serv|fire|ssh|writ|deliver|rotat|be|boot|get|show|listen|happen|appear|access"
    r"|find|going)"
)
_SYMPTOM = (
    rf"{_FAILS}|\b(?:down|dead|broken?|gone|full|unreachable|offline|missing|empty|wrong|stuck"
    r"|errors?|fail(?:s|ed|ing)?|hangs|die[sd]|forbidden|denied|expired|stopped|stays|grows"
    r"|filling|ignored|unavailable|bouncing|killed|typo|unknown|time[sd]? out|timing out|kept back"
    r"|bad gateway|keeps? \w+ing\b(?! the| a)|any ?more|no longer|no space|[45]0[0-4]"
    r"|out of (?:space|inodes))\b|\b(?:crash|refus|warn|complain)|\b(?:100|9\d) ?%"
)
_NO_COMPLAINT = (
    rf"\bno longer (?:down|broken|fail|need|use|want)|{_NOT} (?:need|use|want)|\bno errors?"
    r"|^(?:don.?t|do not|make sure)\b|\b(?:whether|(?:see|check|me|us|know) if)\b"
)
_IS_WELL = r"\b(?:on purpose|for maintenance)|^\W*(?:thanks,|cheers|great|fyi)"
_DAEMON = (
    r"\b(?:nginx|apache2?|lighttpd|mosquitto|mqtt|dnsmasq|unbound|redis|memcached|haproxy|chrony"
    r"|fail2ban|postgres(?:ql)?|mariadb|mysql|rsyncd)\b"
)
_ON_A_SERVER = (
    rf"{_DAEMON}|\b(?:services?|daemons?|systemd|(?:web ?)?sites?|ssh\w?|postfix|exim4?|bind9"
    r"|dovecot|samba|php-fpm|logrotate|rsyslog|nftables|docker|certbot|cron\w*|apt(?:-get)?|dpkg)\b"
)
_SUBJECT = (
    rf"{_ON_A_SERVER}|\b(?:servers?|units?|api|backups?|timers?|packages?|disks?|volume|partition"
    r"|ports?|firewall|cert(?:ificate)?s?|https?|tls|dns|smtp|e?-?mails?|database|proxy|gateway"
    r"|load.balancer|broker|logs?|(?:this|the) (?:machine|box|shop|blog|wiki|intranet)|reboot)\b"
    r"|(?<![\w/])/(?:etc|var|srv|opt|usr|run)\b|\b[a-z]\w*\.(?:[a-z]\w*\.\w+|internal|lan|local)\b"
    # What has no article, and fails as a daemon does, is one.
    r"|(?:^|[.!,] |why (?:is|does) |\b[a-z]+-)(?!it\b|t?h\w+\b)[\w-]+ (?:is down|won.?t start"
    r"|fails to start|doesn.?t start|keeps? (?:restart|crash|fail)|has been fail|stopped working)"
)

_MENDS = (
    r"(?:fix|repair|mend|correct|resolve|solve|sort (?:\w+ ){0,2}out|put (?:\w+ ){1,3}right"
    r"|get (?:\S+ ){1,4}(?:back|again|up|work|run|going)|bring (?:\S+ ){1,3}(?:back|up)"
    r"|make (?:\S+ ){1,4}(?:work|run|start)|free (?:up|some))"
)
_MAY_MEND = r"(?:restart|start|restore|renew|clean|do something)\b"
_ASKS_WHY = (
    r"(?:(?:tell me|find out|work out|figure out|check|see|explain|do you know|any idea) )?(?:why"
    r"|how come|what(?:.s| is| was| went)? (?:wrong|going on|the matter|the cause|caus|broke|happen"
    r"))|tell me the cause|any idea"
)
_DIAGNOSE = r"(?:diagnose|troubleshoot|investigate|debug|what would it take to fix)\b"
_ASKS_ELSE = (
    r"(?:wh(?:ich|at|o|ere)|how|is|are|has|have|did|do|does|any|should|list|show|count|check|give"
    r"|tell|let me|warn|alert|notify|e?-?mail|send|search|grep|find|fetch|read|print|note|remember"
    r"|remind|forget|cancel|convert|calculate|compute|explain|translate|draft|(?:re)?write|reply"
    r"|summari[sz]e|compare|describe|tomorrow)\b"
    r"(?! (?:is|are|has|have|was|keeps|fails|won|isn|doesn|not\b|something|stopped|a look)|n.t)"
)
_ASKS_CAUSE = rf"{_ASKS_WHY}|(?:find|give|explain|tell|report)(?: me)? (?:the|its) cause"
_OTHER_WORK = (
    r"(?:save|store|append|add|put|log (?:it|th)|record|post|run|call|create|make|open|delete"
    r"|remove|copy|move|stop|disable|include|attach|answer|use|say (?:how|wh[aeio])|suggest)\b"
)
_HANDS_OFF = (
    r"\b(?:don.?t|do not|without|never) (?:(?:chang|touch|modif|apply|do)\w* (?:any ?thing|it\b)"
    r"|fix|mak\w+ (?:any )?changes)|\b(?:change nothing|no changes|read.only,|read.only please"
    r"|leave it|myself|(?:just|only) (?:tell|explain|look|find|want))"
)
_NOT_THE_HOST = (
    r"\b(?:unit tests?|(?:the|my) (?:code|tests?|grammar|spelling)|my (?:\w+ )?(?:script|laptop"
    r"|phone|car)|in general)\b"
)
_WORKSPACE_FILE = (
    r"(?<![\w/.@:-])[\w-][\w/-]*\.(?:py|[jt]s|sh|c|cpp|go|rs|java|json|ya?ml|toml|conf|cfg|ini"
    r"|html?|css|csv|txt|md|sql|log)\b"
)
_ELSE: tuple[Intent, ...] = ("calculate", "remember", "recall", "cancel", "jobs")

_PROGRAM = r"(?<![\w/])/(?:opt|usr|srv|var|home|root)/\S"
_NEEDS = r"(?:i|we) (?:need|want)"
_RUNS = (
    rf"(?:run|start|launch|schedule|turn|make|have|keep|{_NEEDS}) {_PROGRAM}"
    r"|\w+/\S+ (?:should|must|needs to|has to) (?:be )?(?:run|start)"
)
_NEW_UNIT = r"(?:create|write|make|add|set ?up) (?:me )?an? (?:\w+ ){0,2}(?:service|unit|timer)\b"
_AS_SERVICE = r"\b(?:as|into) an? (?:\w+ )?(?:service|daemon)|\b(?:at|on) (?:boot|start-?up)\b"
_REPEATS = (
    r"\b(?:timer|daily|nightly|hourly|weekly|monthly|(?:week|mon|tues|wednes|thurs|fri|satur|sun)"
    r"days|(?:every|each) (?:\w+ )?(?:min|hour|\w*day|night|morning|evening|week|month))"
)
_INSTALLS = (
    rf"(?:set ?up|install|configure|{_NEEDS} an?) (?:\w+ ){{0,2}}{_DAEMON}"
    r"|(?:set ?up|add|create) (?:\w+ ){0,3}(?:virtual host|vhost|(?:nginx|apache2?) site)"
)
_SERVES = rf"(?:set ?up|add|create|serve|host|publish|{_NEEDS} a (?:new )?(?:web ?)?site)\b"
_HOST_NAME = r"(?<![\w/.@-])[a-z][\w-]*\.[a-z][\w-]*\.[a-z]+"

_GO_ON = (
    r"(?:yes|yeah|yep|sure|please|ok(?:ay)?|then|go ahead|go on|do it|do that|try again|try it"
    r"|apply(?: it| that| the plan| plan \w)?|(?:fix|repair|mend) (?:it|that|this|them)"
    r"|(?:it.s |it is |it )?still (?:broken|down|fail\w+|doesn.t work|not working)"
    r"|(?:can|could) you)"
)

_FAILED_UNIT = re.compile(r"^[\w:.@\\-]+\.\w+ has failed(?= \[|$)", re.MULTILINE)
_FULL_DISK = re.compile(r"^/\S* (?:is \d+% full|has no space|has used \d+% of its)", re.MULTILINE)


class _Request:
    def __init__(self, text: str) -> None:
        self._text = text[:_LONGEST].lower()
        self.clauses = [re.sub(_POLITE, "", each) for each in re.split(_CLAUSE_END, self._text)]

    def has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._text))

    def begins(self, pattern: str) -> bool:
        """Whether any clause does."""
        return any(re.match(pattern, clause) for clause in self.clauses)


def kind_of(text: str, intent: Intent | None) -> HostWorkKind | None:
    request = _Request(text)
    if request.has(_NOT_THE_HOST):
        return None
    return (not request.has(_HANDS_OFF) and _setup(request)) or _fault(request, intent)


def of_alert(text: str, problems: str) -> HostWork | None:
    """For a failed unit or a full disk, unless the owner has said what else to do about it.

    Only the owner's words ask for a plan. The check gives names, and none of its other words.
    """
    is_full = bool(_FULL_DISK.search(problems))
    faults = _FAILED_UNIT.findall(problems) or ["The disk is full"] * is_full
    if not faults:
        return None
    request = _Request(text)
    is_order = request.begins(_MENDS) or request.begins(r"propose .*plan\b")
    if not is_order and (asks_for_more(text) or request.begins(_MAY_MEND)):
        return None
    kind: HostWorkKind = "repair" if is_order and not request.has(_HANDS_OFF) else "explain"
    return HostWork(kind, ". ".join(faults))


def asks_for_more(text: str) -> bool:
    """Than a cause and a repair."""
    return _Request(text).begins(f"(?!{_ASKS_CAUSE}|{_MENDS})(?:{_ASKS_ELSE}|{_OTHER_WORK})")


def goes_on(text: str) -> bool:
    """Whether it only says to go on with what the message before it was about."""
    words = re.sub(r"[\s,.!?]+", " ", text[:_LONGEST].lower()).strip()
    return bool(re.fullmatch(rf"(?:{_GO_ON} ?){{1,6}}", words)) and words not in ("ok", "okay")


def _setup(request: _Request) -> HostWorkKind | None:
    if re.search(_FAILS, request.clauses[0]) or request.begins("fix|repair"):
        return None
    if request.has(_PROGRAM) and request.begins(f"{_RUNS}|{_NEW_UNIT}"):
        if request.has(_AS_SERVICE) and not request.has(r"\btimer\b"):
            return "service"
        if request.has(_REPEATS):
            return "timer"
        if request.begins(_NEW_UNIT):
            return "service"
    is_site = request.has(_HOST_NAME) or (request.has(_DAEMON) and request.has(r"/|\bport\b"))
    return "install" if request.begins(_INSTALLS) or (request.begins(_SERVES) and is_site) else None


def _fault(request: _Request, intent: Intent | None) -> HostWorkKind | None:
    if request.has(_WORKSPACE_FILE) and not request.has(_ON_A_SERVER):
        return None
    others = f"(?!{_ASKS_WHY}){_ASKS_ELSE}"
    complains = any(
        re.search(_SYMPTOM, clause) and not re.search(_NO_COMPLAINT, clause)
        for clause in request.clauses
    )
    is_order = request.begins(_MENDS) or (complains and request.begins(_MAY_MEND))
    if not (request.has(_SUBJECT) or (is_order and intent in ("machine", "administer"))):
        return None
    if is_order and not request.has(_HANDS_OFF):
        # An edit of a file that it names needs no diagnosis.
        return "repair" if complains or not request.has(r"(?<![\w/])/etc/") else None
    if request.begins(_DIAGNOSE) or (complains and request.begins(_ASKS_WHY)):
        return None if request.has(r"\bwhy do (?!i\b|we\b)") else "explain"
    if not complains or request.has(_IS_WELL):
        return None
    if request.has(_HANDS_OFF):
        return "explain"
    is_guessed_else = intent in _ELSE and not request.has(rf"{_FAILS}|\b(?:please|help|can you)")
    return None if request.begins(others) or is_guessed_else else "repair"
