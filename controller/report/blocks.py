"""What a page is made of. Every string is plain text; `blocks.html` draws each kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .trust import Finding


@dataclass(frozen=True)
class Text:
    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Banner:
    """Says that the results are emulated."""


@dataclass(frozen=True)
class Code:
    text: str
    folded_as: str = ""


@dataclass(frozen=True)
class Card:
    title: str
    figure: str
    lines: Sequence[str] = ()
    grade: str = ""
    share: float | None = None
    """Drawn as a bar."""
    facts: Sequence[tuple[str, str]] = ()
    aside: str = ""


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]


@dataclass(frozen=True)
class Findings:
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    grade: str = ""
    opens: str = ""
    """The title of a leaf of the page's `Album`."""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str | Cell]
    rows: Sequence[Sequence[str | Cell]]
    words: int = 1
    """How many of the first columns hold words. The others hold numbers."""


@dataclass(frozen=True)
class Chart:
    caption: str
    figure: dict[str, Any]
    """Plotly's `data` and `layout`, and the packed `arrays` that they refer to."""


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]
    columns: int = 0

    @property
    def across(self) -> int:
        return self.columns or (2 if len(self.charts) in (1, 2, 4) else 3)


@dataclass(frozen=True)
class Album:
    """Shows one of its leaves at a time."""

    leaves: dict[str, Sequence[Block]]
    first: str


type Block = Text | Heading | Banner | Code | Cards | Findings | Table | Charts | Album


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]
    emulated: bool = False
