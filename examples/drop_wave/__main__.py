"""Fit Drop-Wave in one element and in nine, and draw the results: `python -m examples.drop_wave`."""

import argparse
from pathlib import Path

from hybridlab.controller.report.page import write_page
from hybridlab.controller.sampling import mipt_design

from .pictures import function_figure, surrogate_figure
from .study import INPUTS, SAMPLES, drop_wave, nine_elements, one_element


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Drop-Wave in one element and in nine.")
    parser.add_argument("--samples", type=int, default=SAMPLES, help="points of the MIPT design")
    parser.add_argument("--out", type=Path, default=Path("drop_wave.html"))
    options = parser.parse_args(arguments)

    design, unseen = mipt_design(INPUTS, options.samples), INPUTS.draw(20_000, rng=1)
    figures = [function_figure(design)]
    for name, fit, points in [
        ("One element", one_element, design[: len(design) // 2]),
        ("One element", one_element, design),
        ("Nine elements", nine_elements, design),
    ]:
        model = fit(points)
        title = f"{name}, {len(points):,} samples: R² = {model.score(unseen, drop_wave(unseen)):.4f}"
        print(title.replace("²", "^2"), flush=True)
        figures.append(surrogate_figure(title, model))
    summary = f"f = 1 - cos(2 pi r) + 0.1 r. Each R² is measured on {len(unseen):,} further points."
    write_page(options.out, "Drop-Wave by polynomial chaos Kriging", summary, figures)
    print(options.out.resolve())


if __name__ == "__main__":
    main()
