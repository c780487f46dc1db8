"""Sending one's own agents, skills and tools, for requests to name by hash."""

from dataclasses import dataclass
from typing import Annotated

from ..typed import Shape
from ..wire.operation import Nothing, Op

Digest = Annotated[str, Shape(64, r"\A[0-9a-f]{64}\Z", "a SHA-256 hash in lower-case hex")]


@dataclass
class Digests:
    bundles: list[Digest]


@dataclass
class NamedBundle:
    sha256: Digest


@dataclass
class OwnBundle:
    sha256: Digest | None = None
    """Of the user's own definitions on this host, if there are any."""


@dataclass
class BundleProblems:
    problems: list[str]


BUNDLE_MISSING = Op(
    "bundle.missing", Digests, Digests, "Which of these you have yet to send.", repeatable=True
)
BUNDLE_PUT = Op(
    "bundle.put", NamedBundle, Nothing, "Stream a bundle in.", None, None, repeatable=True
)
BUNDLE_CHECK = Op(
    "bundle.check", Digests, BundleProblems, "Which of their tools are left out.", repeatable=True
)
BUNDLE_FOLLOW = Op(
    "bundle.follow", OwnBundle, Digests, "Your own, else that of another host.", repeatable=True
)
