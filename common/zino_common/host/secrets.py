"""Which of the host's files and words are secret. What a tool returns goes to the provider."""

import re
from fnmatch import fnmatchcase
from itertools import pairwise

MASK = "[held back]"

_NAMES = (
    *("shadow", "gshadow", "opasswd", "ssh_host_*_key", "id_rsa", "id_dsa", "id_ecdsa"),
    *("id_ed25519", "*.key", "*.keytab", "*.p12", "*.pfx", "*.jks", "*.keyring", "privkey*"),
    *("debian.cnf", "my.cnf.pass", ".my.cnf", "*.env", ".netrc", ".pgpass", "*htpasswd*"),
    *("*secret*", "*credentials*", "sasl_passwd", "passwd.client", "*.password", "*.psk"),
    *("wpa_supplicant*.conf", "*msmtprc", "auth.conf", "*.nmconnection", "*.kubeconfig"),
    *("private_key*", "*.token", "passwords.dat", "smbpasswd", "sssd.conf", "k3s.yaml"),
)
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
_VALUE = r"""(?:"[^"\n]{0,4096}"|'[^'\n]{0,4096}'|[^\s&]+)"""
_WORD = r"(?:password|passphrase|secret|token|(?:api|access|secret)[_-]?key)"
_WORDS = re.compile(
    rf"""((?:{_WORD}["']?[ \t]{{0,40}}(?:=>|[=:])|(?:pass|passwd|_pwd|psk)[ \t]{{0,40}}=)[ \t]*"""
    rf"|--[\w-]{{0,40}}(?:{_WORD}|pass)[ \t]+|\b(?:requirepass|masterauth|bindpw|Bearer)[ \t]+"
    rf"|Authorization: Basic ){_VALUE}",
    re.IGNORECASE,
)
_IN_URL = re.compile(r"(://[^\s/:@]{0,256}:)[^\s/]{1,256}(?=@)")
_SECRET_OPTION = re.compile(rf"-[\w.-]*(?:{_WORD}|pass|passwd)", re.IGNORECASE)
_SHORT_OPTIONS = {"mysql": "-p", "maria": "-p", "sshpass": "-p", "redis-cli": "-a", "curl": "-u"}


def held_back(path: str, text: str = "") -> str | None:
    """Why this file is secret, if it is."""
    *folders, name = path.lower().split("/")
    if any(_forms(folder) & set(_FOLDERS) for folder in folders):
        return "it lies in a folder of secrets"
    known = any(fnmatchcase(form, pattern) for form in _forms(name) for pattern in _NAMES)
    if known and not name.endswith(".pub"):
        return "its name says so"
    return "it holds a key or password hashes" if _CONTENT.search(text) else None


def _forms(name: str) -> set[str]:
    """With those that it may be a backup of, as `shadow-` and `.a.key.swp` are."""
    cuts = {name[: mark.start()] for mark in re.finditer(r"[-.~_#,+\d]", name)}
    return {form for cut in cuts | {name} for form in (cut, cut.lstrip(".#"))}


def masked(text: str) -> str:
    """Without the values of settings such as `password=`. Lines keep their numbers."""
    return _WORDS.sub(rf"\1{MASK}", _IN_URL.sub(rf"\1{MASK}", text))


def masked_command(words: list[str]) -> str:
    program = words[0].rpartition("/")[2]
    short = next((o for name, o in _SHORT_OPTIONS.items() if program.startswith(name)), None)
    shown = words[:1]
    for before, word in pairwise(words):
        name, equals, _ = word.partition("=")
        if before == short or _SECRET_OPTION.fullmatch(before):
            shown.append(MASK)
        elif short and word.startswith(short) and word != short:
            shown.append(short + MASK)
        elif equals and _SECRET_OPTION.fullmatch(f"-{name}"):
            shown.append(f"{name}={MASK}")
        else:
            shown.append(masked(word))
    return " ".join([masked(shown[0]), *shown[1:]])
