"""Missed deadlines of real-time tests, with and without the live page. Needs Chromium on PATH."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.support import page_client
from benchmarks.support.figures import if_missed, print_section
from hybridlab.controller.campaign import run_campaign, run_test
from hybridlab.controller.study import Study, load_study
from hybridlab.controller.watch import serving

RATE, TEST_SECONDS, EARLIER_TESTS = 1024, 5, 5
NOISE = 0.001

STUDY = f"""
[structure]
masses = ["$mass"]
springs = [{{ between = [0, 1], stiffness = "$k" }}]
damping = {{ kind = "modal", ratio = 0.05 }}
[specimens.link]
between = [0, 1]
stiffness = "200 kN/m"
twin = false
emulator = {{ law = "bouc-wen", k = "200 kN/m", alpha = 0.1, yield_force = "2 kN" }}
[motion]
synthetic = {{ arias = "1 m/s", duration = "4 s", t_mid = "2 s", frequency = "3 Hz" }}
end = {TEST_SECONDS}
free_vibration = 0
[integration]
dt = "1/{RATE} s"
[parameters]
k = {{ distribution = "uniform", low = "400 kN/m", high = "800 kN/m" }}
mass = {{ distribution = "uniform", low = "6 t", high = "10 t" }}
[responses]
sway = {{ peak = "displacement", of = 1 }}
"""
# The device bridges long gaps here, so that they are counted and do not end the test.
RIG = """
clock = "real-time"
safety = { bridge = "0.5 s" }
[specimens.link]
driver = "emulator"
paced = true
limits = { stroke = "200 mm", velocity = "3 m/s", force = "50 kN" }
"""


@contextmanager
def from_afar(url: str, seen: list[int]) -> Iterator[None]:
    command = [sys.executable, "-S", page_client.__file__, url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert client.stdout is not None
        client.stdout.readline()
        yield
        seen.append(int(client.communicate()[0]))


@contextmanager
def in_chromium(browser: Browser, url: str, seen: list[int]) -> Iterator[None]:
    with browser.new_page(viewport={"width": 1300, "height": 1000}) as page:
        page.goto(url)
        page.wait_for_selector("#surface")
        page.wait_for_selector("#test .main-svg")
        page.evaluate(
            """() => {
                const react = Plotly.react;
                window.redrawn = 0;
                Plotly.react = (plot, ...rest) => {
                    window.redrawn += plot.matches("#test:has(.card) figure:first-child .plot");
                    return react(plot, ...rest);
                };
            }"""
        )
        yield
        seen.append(page.evaluate("redrawn"))


def missed_share(study: Study, folder: Path, watching: AbstractContextManager[None], number: int) -> float:
    """Each test has a new point, so that the page has a new surface to draw."""
    point = dict(zip(study.parameters, study.inputs.draw(1, number)[0].tolist(), strict=True))
    with watching:
        result, _ = run_test(study, point, folder / "rig.toml", out=folder / "campaign")
    assert result.status == "completed", result.reason
    return result.timing["missed"] / result.timing["steps"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=25, help="of testing under each condition")
    rounds = max(round(parser.parse_args().seconds / TEST_SECONDS), 1)
    labels = ("Nobody watches", "The browser is on another machine", "Chromium on the same machine")
    shares: list[list[float]] = [[], [], []]
    seen: list[list[int]] = [[], [], []]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "study.toml").write_text(STUDY)
        (folder / "rig.toml").write_text(RIG)
        study = load_study(folder / "study.toml")
        run_campaign(study, folder / "campaign", tests=EARLIER_TESTS)
        with serving(folder / "campaign") as url, sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            )
            for number in range(3 * rounds):
                which = (number + number // 3) % 3
                watching = (nullcontext(), from_afar(url, seen[1]), in_chromium(browser, url, seen[2]))[which]
                shares[which].append(missed_share(study, folder, watching, number))
                print(f"{labels[which]}: {shares[which][-1]:.3%}", file=sys.stderr)
    unwatched = sum(shares[0]) / rounds
    print_section(
        "Watching a real-time test",
        f"Tests of {TEST_SECONDS} s at {RATE} Hz against the emulator, paced by the wall clock, with their journal "
        f"on disk. The conditions take turns for {rounds} rounds. A small client that asks as often as the page "
        "does stands for a browser on another machine. Chromium draws without a graphics card.",
        ["Condition", "Missed deadlines", "Best and worst test", "Updates seen", "Target"],
        [
            [
                label,
                f"{sum(each) / rounds:.3%}",
                f"{min(each):.3%}, {max(each):.3%}",
                sum(updates) if updates else "",
                f"at most {unwatched + NOISE:.3%} (unwatched, plus {NOISE:.1%} for noise)"
                + if_missed(sum(each) / rounds > unwatched + NOISE)
                if updates
                else "",
            ]
            for label, each, updates in zip(labels, shares, seen, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
