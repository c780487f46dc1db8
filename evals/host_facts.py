"""The truth about this machine, read when an answer is judged."""

import os
import re
import shutil
import subprocess

VERSION = r"(?<![\d.])\d+(?:\.\d+)+"


def memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def free_disk() -> int:
    return shutil.disk_usage("/").free


def upstream(version: str) -> str:
    """2.39.5 of 1:2.39.5-0+deb12u2, which is what people mean by a version."""
    found = re.search(VERSION, version)
    return found[0] if found else version


def package_version(name: str) -> str:
    command = ["dpkg-query", "--show", "--showformat=${Version}", name]
    return upstream(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
