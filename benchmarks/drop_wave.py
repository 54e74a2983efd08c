"""The accuracy of PCK and multi-element PCK on Drop-Wave, beside the paper's."""

import sys

import numpy as np

from examples.drop_wave.study import INPUTS, SAMPLES, drop_wave, nine_elements, one_element
from hybridlab.controller.sampling import mipt_design

from .support.figures import print_section

SEEDS = (1, 2, 3)
CASES = [
    (1, one_element, SAMPLES // 2, "0.139", "none"),
    (1, one_element, SAMPLES, "0.999", "0.999"),
    (9, nine_elements, SAMPLES, "0.993", "0.993"),
]


def main() -> None:
    unseen, rows = INPUTS.draw(20_000, rng=0), []
    for elements, fit, count, published, target in CASES:
        print(elements, count, file=sys.stderr)
        found = [fit(mipt_design(INPUTS, count, seed)).validate(unseen, drop_wave(unseen)) for seed in SEEDS]
        r2, _, _, naae, nmae = np.transpose(found)
        measured = f"**{np.median(r2):.4f}** ({r2.min():.4f} to {r2.max():.4f})"
        rows.append(
            [
                elements,
                f"{count:,}",
                published,
                target,
                measured,
                f"{np.median(naae):.4f}",
                f"{np.median(nmae):.2f}",
            ]
        )
    print_section(
        "Drop-Wave",
        "Default settings on an MIPT design, judged on 20,000 random points: the median and range of three designs. "
        "The paper's formula was not available, so f = 1 - cos(2 pi r) + 0.1 r on [-10, 10]^2 is a reconstruction.",
        ["Elements", "Samples", "Paper's R^2", "Target", "R^2", "NAAE", "NMAE"],
        rows,
    )


if __name__ == "__main__":
    main()
