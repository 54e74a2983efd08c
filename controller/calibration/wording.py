"""A calibration in words, for the terminal and the page alike."""

from textwrap import wrap
from typing import Any

from .blocks import display_unit
from .result import Calibration

HEADINGS = ("Parameter", "Best fit", "90% interval", "Unit")


def verdict(calibration: Calibration) -> list[str]:
    held_out = calibration.held_out_error
    checked = "; it was not checked on cycles left out of the fit."
    if held_out is not None:
        checked = f", and {held_out:.1%} on the last cycles when they are left out of the fit."
    return [
        f"Law: {calibration.name}, on {len(calibration.force):,} samples.",
        f"RMS force error: {calibration.error:.1%} of the peak{checked}",
    ]


def parameter_rows(calibration: Calibration) -> list[tuple[str, ...]]:
    return [(name, *_cells(figures)) for name, figures in calibration.parameters.items()]


def _cells(figures: dict[str, Any]) -> tuple[str, str, str]:
    unit, factor = display_unit(figures["unit"], figures["best"])
    interval = (
        f"{figures['low'] / factor:.4g} to {figures['high'] / factor:.4g}" if "low" in figures else "none"
    )
    return f"{figures['best'] / factor:.4g}", interval, unit


def as_toml(calibration: Calibration) -> str:
    """The `twin` block under comments that say the rest, so that all of it can be pasted."""
    rows = [HEADINGS, *parameter_rows(calibration)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    comments = [
        *verdict(calibration),
        *(line for warning in calibration.warnings for line in wrap(f"Warning: {warning}", 100)),
        "",
        *("  ".join(map(str.ljust, row, widths, strict=True)) for row in rows),
        "",
        "The best fit, as a stand-in for dry runs:",
        *calibration.emulator_block.splitlines(),
        "",
        "Paste into the study's [specimens.NAME] table, in place of any twin there:",
    ]
    return "\n".join([*(f"# {line}".rstrip() for line in comments), calibration.twin_block])
