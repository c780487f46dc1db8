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


def warning(check: str | None, looks: list[str] | None = None) -> str | None:
    """With looks, a path in the script is more likely something to find in their output."""
    if looks or not (found := _OF_THE_HOST.search(check or "")):
        return None
    return (
        f"a check runs in the sandbox, so `{found[0]}` there sees the sandbox, not this machine. "
        "To watch the machine, give the job a `look`, such as 'host_status show=disks'"
    )
