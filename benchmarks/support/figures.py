"""The Markdown that a benchmark prints."""

from collections.abc import Iterable, Sequence


def print_section(title: str, method: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"## {title}\n\n{method}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def if_missed(missed: bool) -> str:
    """The mark after a figure or target."""
    return " (**missed**)" if missed else ""
