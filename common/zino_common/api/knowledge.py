"""Documents that can be searched and cited."""

from typing import Annotated

from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Op, Repeatable
from .memory import Match
from .scope import InProject

DocumentName = Annotated[str, Shape(4096, r"\A[^\x00-\x1f\x7f]+\Z", "a file's name, on one line")]


@dataclass
class NamedDocument(InProject):
    name: DocumentName
    """Its extension says how it is read. It is never opened as a path."""


@dataclass
class Document:
    name: str
    sha256: str
    size: int
    passages: int
    time: float
    note: str
    """What of it was guessed or left out, if anything."""
    current: bool
    """False once ZINO reads files differently, so that it is worth sending again."""


@dataclass
class Documents:
    documents: list[Document]


@dataclass
class RemovedDocuments(Documents):
    answers: list[Match]
    """The exchanges that were given a passage of one, or cite it. They stay."""
    warning: str | None = None


KNOWLEDGE_ADD = Op(
    "knowledge.add", NamedDocument, Document, "Stream a document in, to be indexed.", seconds=None
)
KNOWLEDGE_LIST = Repeatable(
    "knowledge.list", InProject, Documents, "A project's documents.", seconds=60
)
KNOWLEDGE_REMOVE = Op(
    "knowledge.remove",
    NamedDocument,
    RemovedDocuments,
    "Remove a document, or a folder of them.",
    seconds=600,
)
