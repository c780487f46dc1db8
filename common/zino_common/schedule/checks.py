"""Whether a job's check seems meant for the host, which its sandbox doesn't show."""

import re

_OF_THE_HOST = re.compile(
    r"(?:^|(?<=[\s;&|(`'\"]))"
    r"(df|lsblk|findmnt|smartctl|mdadm|zpool|systemctl|journalctl|dmesg|ps|pgrep|pidof|top|ss"
    r"|netstat|lsof|nft|iptables|ufw|docker|podman|apt(?:-get)?|dpkg(?:-query)?|sudo"
    r"|/(?:etc|var|home|root|srv|opt|run|mnt|boot)(?:/[\w./-]*)?|du(?: -\S+)* /)"
    r"(?=$|[\s;&|)`'\"*])"
    r"|\b(disk_usage|statvfs)\b",
    re.MULTILINE,
)


def warning(check: str | None) -> str | None:
    if not (found := _OF_THE_HOST.search(check or "")):
        return None
    return (
        f"a check runs in the sandbox, so `{found[0]}` there sees the sandbox, not this machine. "
        "To watch the machine, leave the check out and ask in the message, as a job has host tools"
    )
