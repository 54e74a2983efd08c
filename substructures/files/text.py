"""A file's bytes and text, within a size limit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

MEGABYTE = 1_000_000
DATA_LIMIT = 100 * MEGABYTE
MOST_LINES = 2_000_000
_MOST_LISTED = 12


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put a file's name, or a place in it, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_text(path: str | Path, kind: str = "file", limit: int = DATA_LIMIT) -> str:
    with blaming(path):
        return decode(read_bytes(path, kind, limit))


def read_bytes(path: str | Path, kind: str, limit: int = DATA_LIMIT) -> bytes:
    path = Path(path)
    if path.is_dir():
        raise InputError(f"this is a folder. Name the {kind} itself.")
    try:
        with path.open("rb") as file:
            # A pipe has no size to ask for, so the read is bounded too.
            content = file.read(limit + 1) if path.stat().st_size <= limit else None
    except OSError as error:
        raise InputError(f"cannot read this {kind} ({error.strerror}). Check the path.") from None
    if content is None or len(content) > limit:
        raise InputError(f"the file is over {limit / MEGABYTE:g} MB, the limit for a {kind}.")
    if not content:
        raise InputError("the file is empty.")
    return content


def decode(content: bytes) -> str:
    """UTF-8 text with Unix line ends. A stray byte is harmless in a title, and refused in a number."""
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text.rstrip("\0"):
        raise InputError(
            "this is not UTF-8 text: it may be a workbook, an archive or UTF-16. Save it as UTF-8 text."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")


def split_lines(text: str) -> list[str]:
    if text.count("\n") > MOST_LINES:
        raise InputError(f"the file has more than {MOST_LINES:,} lines, which is the limit.")
    return text.split("\n")


def quoted(text: str) -> str:
    """A piece of a user's file, fit to show in a message."""
    text = "".join(character if character.isprintable() else " " for character in text.strip()[:61])
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(names: Sequence[str], joiner: str = ", ") -> str:
    return shortened([quoted(name) for name in names], joiner)


def shortened(items: Sequence[str], joiner: str = ", ") -> str:
    return joiner.join(items[:_MOST_LISTED]) + (", ..." if len(items) > _MOST_LISTED else "")
