"""What a refresh needs of an index, and what it tells its caller."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field

from kimisearch._exceptions import KimiSearchError
from kimisearch.tools._documents import Document


class RefreshTarget(ABC):
    """An index that a refresh can fill. It is never asked to change a document, or to add one twice."""

    max_tokens: int | None = None
    """The size of its documents where the loader has none. By default they are whole pages."""

    @abstractmethod
    def add(self, documents: list[Document]) -> None: ...

    @abstractmethod
    def remove(self, ids: list[str]) -> None: ...

    @abstractmethod
    def held(self, ids: list[str]) -> Iterable[str]:
        """Those that it has. It raises `NotImplementedError` if it cannot tell."""

    def id_of(self, document: Document) -> str:
        """It depends on all that the document holds, and is not the id that a load gives."""
        return str(uuid.uuid5(uuid.UUID(document.id), repr((document.text, document.metadata))))


@dataclass
class RefreshReport:
    """The first four are the URLs of pages. A page that failed is in none of them, and is left as it was."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    incomplete: str = ""
    failures: dict[str, KimiSearchError] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
