"""What a user is told about a query."""

from dataclasses import dataclass


@dataclass(frozen=True)
class QueryNote:
    """Something that a user should know about a query.

    Attributes:
        text: What that is.
        query: Another query, which may be the one that was meant. `text` then leads up to it.
    """

    text: str
    query: str | None = None

    def __str__(self) -> str:
        return self.text if self.query is None else f"{self.text} {self.query}"
