"""Which of the host's files and words are secret. What a tool returns goes to the provider.

A file is held back whole if it is there to hold secrets. In other text a value is masked if its
name says that it is secret (see `assignments`), or its shape does, or its place after a known word.
"""

import re
import string
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from zino_common.prompt.masks import MASK as MASK
from zino_common.prompt.masks import require_none_added

from . import assignments

_NAMES = (
    *("shadow", "gshadow", "opasswd", "ssh_host_*_key", "id_rsa", "id_dsa", "id_ecdsa"),
    *("id_ed25519", "*.key", "*.keytab", "*.p12", "*.pfx", "*.jks", "*.keyring", "privkey*"),
    *("debian.cnf", "my.cnf.pass", ".my.cnf", "*.env", ".netrc", ".pgpass", "*htpasswd*"),
    *("*secret*", "*credentials*", "passwd.client", "*.password", "*[._]psk", "*[._-]passwd"),
    *("wpa_supplicant*.conf", "*msmtprc", "auth.conf", "*.nmconnection", "*.kubeconfig"),
    *("private_key*", "*[._-]token", "passwords.dat", "smbpasswd", "sssd.conf", "k3s.yaml"),
    *("*_password", "password", "token", "*[._]pass", "*.pw", "*.pwd", "*htdigest*", "*.cookie"),
    *("*.cred", "*creds", "userlist.txt", "pcp.conf", "*eap_user", "*radius_clients", "*.keys"),
    *("tailscaled.state", f"sess_{'?' * 22}*"),
)
_DUMP = re.compile(r"\.(?:sql|dump|aof|mbox|eml)(?:[.-](?:gz|bak|old|\d+))*$")
_FOLDERS = (
    *("secrets", "private", "wireguard", "credstore", "credstore.encrypted", "auth.conf.d"),
    *("system-connections", "cryptsetup-keys.d", "dbconfig-common", "priv", ".ssh", ".gnupg"),
)
_CONTENT = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----|BEGIN OpenVPN Static key|AGE-SECRET-KEY-1|PuTTY-User-Key-File"
    r"|^[ \t]*(?:PrivateKey|PresharedKey|client-key-data)[ \t]*[=:]"
    r"|^[\w.-]{1,64}:!?\$(?:y|gy|[1567]|2[abxy]|apr1)\$",
    re.MULTILINE,
)

_ARGUMENT = r"""(?:"(?>\\.|[^"\n])*+"|'[^'\n]*+'|["']?[^\s"'])(?>\\.|[^\s"']|["'](?=\w))*+"""
_GAP = r"[ \t]++"
_OPTIONS = rf"(?:{_GAP}(?![|;&])\S++){{0,40}}?{_GAP}"
_SCHEME = r"(?i:basic|bearer|token|bot|api-?key)"
_PLACES = (
    # Short options, which mean something else to other programs.
    (r"mysql|mariadb", rf"[\w-]{{0,20}}{_OPTIONS}-p"),
    (r"sshpass|mongo|mongosh|mongodump|docker login", rf"{_OPTIONS}-p[ \t]*+"),
    (r"redis-cli|valkey-cli", rf"{_OPTIONS}-a[ \t]*+"),
    (r"curl", rf"{_OPTIONS}(?:-[a-zA-Z]{{0,5}}[uU][ \t]*+|--(?:proxy-)?user[ =])"),
    (r"ldap", rf"[a-z]{{3,7}}{_OPTIONS}-w[ \t]*+"),
    (r"ipmitool|mosquitto_pub|mosquitto_sub", rf"{_OPTIONS}-P[ \t]*+"),
    (r"snmp", rf"[a-z]{{3,9}}{_OPTIONS}-c[ \t]*+"),
    (r"smbclient|rpcclient", rf"{_OPTIONS}-U[ \t]*+[^\s%]{{1,100}}%"),
    # Directives that give a secret no name.
    (r"Bearer|masterauth", _GAP),
    (r"CERTIDENT|LDAPBindDN", rf'{_GAP}"[^"\n]{{0,200}}+"{_GAP}'),
    (r"[Aa]uthorization", rf"""["']?[:= \t]{{1,9}}["']?(?:{_SCHEME} |(?=[\w+/=.-]{{16}}))"""),
    (r"IDENTIFIED|identified", r" (?i:(?:with \w+ )?by) (?=['\"])"),
    (r"BasicAuth", rf"{_GAP}[\w.@-]++{_GAP}"),
    (r"MONITOR", rf"{_GAP}\S{{1,200}}+{_GAP}\d+{_GAP}\S{{1,200}}+{_GAP}"),
    (r"com2sec|com2sec6|SQLConnectInfo", rf"(?:{_GAP}\S{{1,200}}+){{2}}{_GAP}"),
    (r"user", rf"{_OPTIONS}>(?=\w)"),  # Redis
    # USER:PASSWORD, which is neither an address nor an owner and a group.
    (
        r"allow|auth|user|userpwd|login",
        r"[ \t=]++(?![\da-f]{1,4}:|\w++:/)(?P<who>[\w.-]++):(?!(?P=who))",
    ),
    (r"MD5|SHA|AES|DES", rf"""(?:-\d+)?{_GAP}(?=["']|\S{{8,200}}+(?:{_GAP}[AD]ES|$))"""),
)
_PREFIXED = (
    r"sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{16,}",  # OpenAI, Anthropic and those that follow them
    r"[sr]k_(?:live|test)_\w{16,}",  # Stripe
    r"(?:gh[pousr]|github_pat|hf|gsk|npm)_(?=\w{0,200}[A-Z0-9])\w{20,}",
    r"(?:glpat|xai|pypi|xox[abeprs]|xapp)-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}",
    r"A[KS]IA[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"zino_[0-9a-f]{64}",
    r"AGE-SECRET-KEY-1[A-Z0-9]+",
    r"eyJ[\w-]{8,4096}+\.eyJ[\w-]{8,}+\.[\w-]*",  # JSON Web Tokens
    r"\$(?:y|gy|[1567]|2[abxy]|apr1|argon2i?d?|pbkdf2[\w-]{0,9})\$[\w./$=,+]{20,}",  # Hashes
    r"\{(?:S?SHA\d{0,3}|S?MD5|CRYPT|PLAIN)\}[^\s:\"'<]+",
    r"SCRAM-SHA-256\$[\w+/=:$]+|md5[0-9a-f]{32}|grub\.pbkdf2\.[\w.]+",
)
_BREAK = r"(?>\s|\\[nr])*+"
# In each, the last group is the secret.
_SHAPES = (
    rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))({'|'.join(_PREFIXED)})",
    # URLs: a password, a token in the user's place, a webhook, and no scheme at all.
    r"\b(?:sip|stun|turn)s?:[^\s/:@]{1,100}+:([^\s@]{1,256}+)@",
    r"""://[^\s/:]{0,256}+:(?!\d+[/"',?])([^\s@]{0,256}+(?:@[^\s/]{0,256})?)@""",
    r"://([\w-]{20,256}+)@",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]+)",
    r":(?<=\w:)(?<!sip:)(?<!mailto:)([^\s/:@]{1,100}+)@(?:tcp\(|unix\(|[\w.-]{1,100}+:\d)",
    r"^[\w.*/-]++:(?:\d{4,5}|\*):[\w*-]++:[\w.@*-]++:(.+)",  # A line of .pgpass
    r""":(?<=\w:)([^\s"']{1,200}+)["']? ?\| ?(?:sudo )?chpasswd""",
    r"sess_([A-Za-z0-9,-]{22,})",  # The name of PHP's file is the visitor's cookie.
    r"/bot\d{6,12}:([\w-]{30,})",  # Telegram
    # A key's body: any headers, its full lines, and a short last one.
    r"-----BEGIN (?:[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1)-----"
    rf"(?:{_BREAK}[\w-]{{1,20}}+: .*+){{0,5}}"
    rf"((?>{_BREAK}[\w+/=]{{16,}}+)++(?:(?:{_BREAK}[\w+/=]++){{1,2}}(?={_BREAK}-----))?)",
    # A pattern that starts with its word is sought much faster than one that starts with `\b`.
    *(
        rf"{word}(?<!\w{word}){between}({_ARGUMENT})"
        for words, between in _PLACES
        for word in words.split("|")
    ),
)
_JOINED = {ord(mark): 0xE000 + ord(mark) for mark in f"{string.whitespace}\"'`\\,;&"}
"""Stand-ins for whatever could end a value."""
_PARTED = {stand_in: mark for mark, stand_in in _JOINED.items()}
_VISIBLE = re.compile(r"\S(?:.*\S)?")


def held_back(path: str, text: str = "") -> str | None:
    """Why this file is secret, if it is."""
    *folders, name = path.lower().split("/")
    if any(_forms(folder) & set(_FOLDERS) for folder in folders):
        return "it lies in a folder of secrets"
    known = any(fnmatchcase(form, pattern) for form in _forms(name) for pattern in _NAMES)
    if known and not name.endswith(".pub"):
        return "its name says so"
    if _DUMP.search(name) and not path.startswith(("/etc/", "/usr/")):
        return "it may be a copy of a database or of mail"
    return "it holds a key or password hashes" if _CONTENT.search(text) else None


def _forms(name: str) -> set[str]:
    """With those that it may be a backup of, as `shadow-` and `.a.key.swp` are."""
    cuts = {name[: mark.start()] for mark in re.finditer(r"[-.~_#,+\d]", name)}
    return {form for cut in cuts | {name} for form in (cut, cut.lstrip(".#"))}


def masked(text: str) -> str:
    """With MASK for each secret. Lines keep their numbers, and a second pass changes nothing."""
    pieces, at = [], 0
    for start, end in _merged(sorted(_secrets(text))):
        pieces += [text[at:start], _VISIBLE.sub(MASK, text[start:end])]
        at = end
    return "".join([*pieces, text[at:]])


def masked_command(words: list[str]) -> str:
    """Each argument is masked by itself, as it may be a script, and then as one word of a line."""
    line = " ".join(masked(word).translate(_JOINED) for word in words)
    return masked(line).translate(_PARTED)


def _secrets(text: str) -> Iterator[assignments.Span]:
    shaped = (
        found.span(pattern.groups) for pattern in _patterns() for found in pattern.finditer(text)
    )
    for start, end in (*assignments.values(text), *shaped):
        if text.startswith(MASK, start):
            yield start, max(end, start + len(MASK))
        elif not assignments.is_harmless(text[start:end]):
            yield start, end


@cache
def _patterns() -> list[re.Pattern[str]]:
    """Not at import, which every turn of zino-cli waits for."""
    return [re.compile(shape, re.ASCII | re.MULTILINE) for shape in _SHAPES]


def _merged(spans: list[assignments.Span]) -> list[assignments.Span]:
    merged = spans[:1]
    for start, end in spans[1:]:
        if start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def require_kept(old: str, new: str, mask_own: Callable[[str], str]) -> None:
    """For a workspace, where a report may quote a mask. `mask_own` hides the tool secrets."""
    kept = set(new.splitlines())
    lost = "\n".join(line for line in old.splitlines() if line not in kept)
    if masked(mask_own(lost)) != lost:
        require_none_added(lost, "\n".join(kept.difference(old.splitlines())))
