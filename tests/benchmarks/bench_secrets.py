"""How many passwords host_read holds back in Debian packages' own configuration, and what else.

    bench_secrets.py [--list] [--rules FILE]

It downloads the packages that secrets_labels.txt names, and installs none. `--list` prints each
mistake. `--rules` scores another version of zino_host_tools/secrets.py.
"""

import argparse
import gzip
import hashlib
import re
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from zino_host_tools import secrets

LABELS = Path(__file__).with_name("secrets_labels.txt")
LEAST_HELD, MOST_MASKED = 0.8, 0.01
MENTION = re.compile("pass|pw|secret|token|key", re.IGNORECASE)


def unpack(packages, folder):
    """A package that apt doesn't know, as on another release, is left out."""
    for package in packages:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, capture_output=True)
        for archive in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, folder / package], check=True)
            archive.unlink()


def sample(file, digest):
    """None unless it is the text that was labelled."""
    data = file.read_bytes() if file.exists() else b""
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    text = data.decode(errors="replace").replace("\r\n", "\n")
    return text if hashlib.sha256(text.encode()).hexdigest().startswith(digest) else None


def hidden(line, shown):
    """The columns of `line` that the masks in `shown` stand for."""
    found = re.fullmatch("(.*)".join(map(re.escape, shown.split(secrets.MASK))), line)
    return {n for group in range(found.re.groups) for n in range(*found.span(group + 1))}


def score(rules, path, text, labels, report):
    wanted, counts = {}, Counter()
    for label in labels:
        number, start, end = map(int, re.split("[:-]", label))
        wanted.setdefault(number, set()).update(range(start, end))
    whole = bool(rules["held_back"](path, text))
    counts.update(files=1, whole=whole, harmless_files=not wanted, lost_files=whole and not wanted)
    pairs = zip(text.split("\n"), rules["masked"](text).split("\n"), strict=True)
    for number, (line, shown) in enumerate(pairs, 1):
        if number in wanted:
            held = whole or wanted[number] <= hidden(line, shown)
            counts.update(secret=1, held=held)
            if not held:
                report(f"  shown  {path}:{number}: {shown.strip()[:150]}")
        elif line.strip():
            masked, near = not whole and shown != line, bool(MENTION.search(line))
            counts.update(harmless=1, masked=masked, near=near, near_masked=near and masked)
            counts.update(withheld=whole, lost=whole and not wanted)
            if masked:
                report(f"  masked {path}:{number}: {shown.strip()[:150]}")
    return counts


def share(counts, part, whole):
    return f"{counts[part]} of {counts[whole]} ({counts[part] / max(counts[whole], 1):.2%})"


def measure(half, rules, report, folder):
    rows = [row.split()[1:] for row in LABELS.read_text().splitlines() if row.startswith(half)]
    unpack({row[0] for row in rows}, folder)
    counts, packages = Counter(), set()
    for package, path, digest, *labels in rows:
        if (text := sample(folder / package / path.lstrip("/"), digest)) is None:
            print(f"  left out, as it is missing or has changed: {package} {path}")
            continue
        packages.add(package)
        counts.update(score(rules, path, text, labels, report))
    print(f"{half}: {counts['files']} files of {len(packages)} packages")
    for title, part, whole in (
        ("lines with a secret, held back", "held", "secret"),
        ("harmless lines masked", "masked", "harmless"),
        ("  of those that say pass, pw, secret, token or key", "near_masked", "near"),
        ("harmless lines in files withheld whole", "withheld", "harmless"),
        ("  in files with no secret", "lost", "harmless"),
        ("files with no secret withheld whole", "lost_files", "harmless_files"),
    ):
        print(f"  {title}: {share(counts, part, whole)}")
    enough = counts["held"] >= LEAST_HELD * counts["secret"] > 0
    return enough and counts["masked"] <= MOST_MASKED * counts["harmless"]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--rules")
    given = parser.parse_args()
    rules = runpy.run_path(given.rules) if given.rules else vars(secrets)
    report = print if given.list else lambda line: None
    with tempfile.TemporaryDirectory() as folder:
        met = [measure(half, rules, report, Path(folder)) for half in ("tuning", "held-out")]
    return 0 if all(met) else "A target was missed."


if __name__ == "__main__":
    sys.exit(main())
