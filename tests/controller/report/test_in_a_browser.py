import re

import numpy as np
import pytest
from plotly.graph_objects import Figure, Scatter

from hybridlab.controller.report import write_report
from hybridlab.controller.report.motion import motion_charts
from hybridlab.controller.report.page import write_page
from hybridlab.controller.store import Folder, read_status
from hybridlab.substructures.motions import Motion
from tests.browser import plotted, visiting
from tests.controller.report import campaigns
from tests.controller.report.campaigns import MARKUP
from tests.studies import SHAKING

UNDRAWN = "[...document.querySelectorAll('.plot')].filter(each => !each.querySelector('.cartesianlayer path')).length"
TOO_WIDE = "[...document.querySelectorAll('html, .table')].some(each => each.scrollWidth > each.clientWidth)"


def print_out(page):
    """Printing draws every plot, seen or not."""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(UNDRAWN) == 0
    assert not page.evaluate(TOO_WIDE)


def test_a_report_opens_with_the_answer_and_draws_what_is_stored(browser, tmp_path):
    folder = Folder(campaigns.observed(tmp_path))
    status = read_status(folder)
    with visiting(browser, write_report(tmp_path)) as page:
        assert page.title() == "EMULATED: Two masses"
        assert page.locator("h2").first.inner_text().startswith("The answer")
        assert page.locator(".findings").bounding_box()["y"] < 600
        figure = page.locator(".card", has_text="elongation").locator(".figure").inner_text()
        mean = status["estimates"]["elongation"]["mean"]["value"]
        assert float(figure.removesuffix(" mm")) == pytest.approx(1e3 * mean, rel=0.01)
        assert "own family" in page.inner_text("#answer")
        assert "the stroke limit was reached" in page.inner_text("#untested")

        surface = plotted(page, "sway (mm)")
        assert surface["no result"] == ([210], [1450])
        assert surface["test"][0] == pytest.approx(
            [each["parameters"]["k1"] / 1e3 for each in status["tests"][:8]]
        )

        page.locator("#tests").get_by_role("button", name="3", exact=True).click()
        page.get_by_label("Next").click()
        assert page.inner_text(".leaf").startswith("Test 4:")
        plotted(page, "link: history")
        loop = page.locator(".leaf .plot").last.evaluate(
            "plot => plot.data.map(each => [[...each.x], [...each.y]])"
        )
        history = folder.tests[4].history
        assert loop[1][0] == pytest.approx(1e3 * history.displacement[:, 0], abs=0.01)
        assert loop[1][1] == pytest.approx(1e-3 * history.force[:, 0], abs=0.01)
        # The twin is the emulator's own law, with one parameter to find.
        assert loop[0][1] == pytest.approx(loop[1][1], abs=0.01 * np.ptp(loop[1][1]))

        print_out(page)
        results = page.locator("section:not(#study)")
        assert all("EMULATED" in each for each in results.locator("h2").all_inner_texts())
        assert all("EMULATED" in each for each in results.locator(".plot").all_text_contents())


def test_markup_in_names_stays_text(browser, tmp_path):
    with visiting(browser, write_report(campaigns.eventful(tmp_path))) as page:
        print_out(page)
        text = page.inner_text("main")
        for place in ("study", "p", "r", "s", "site", "reason", "flag", "withdrawal", "note", "motion"):
            assert f"{place} {MARKUP}" in text
        assert page.text_content("#surface .xtitle").startswith('p <img src="x"><b>')
        assert page.locator("main img, main b:not(.banner b), main script, .plot a[href]").count() == 0
        # One site's common result was made 10% higher than the other's.
        assert re.findall(r"[-+]\d\.\d%", page.inner_text("#sites")) == ["-4.8%", "+4.8%"]
        assert "3 of 1,000" in page.inner_text("#tests")
        _, chances = plotted(page, "fragility curve for 60 mm")[""]
        assert (chances[0], chances[-1]) == (0, 100)


def test_eight_parameters_fit_the_page(browser, tmp_path):
    with visiting(browser, write_report(campaigns.tall(tmp_path))) as page:
        print_out(page)
        assert "chance of exceeding 1.5%" in page.inner_text("#answer")
        assert len(plotted(page, "drift: one parameter at a time")) == 8
        assert page.locator(".leaf .plot").count() == 4


def test_a_plain_page_takes_charts_and_plotly_figures(browser, tmp_path):
    figure = Figure(Scatter(x=np.arange(3.0), y=np.arange(3.0)))
    write_page(tmp_path / "page.html", MARKUP, MARKUP, [*motion_charts(Motion(SHAKING, 0.01)), figure])
    with visiting(browser, tmp_path / "page.html") as page:
        print_out(page)
        assert page.inner_text("h1") == page.inner_text(".summary") == MARKUP
        assert plotted(page, "Record")[""][1] == pytest.approx(SHAKING / 9.80665, abs=1e-4)
