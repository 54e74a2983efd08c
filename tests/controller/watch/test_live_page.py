import json
import time

import pytest

from hybridlab.controller.campaign import Campaign
from tests.browser import plotted, visiting
from tests.controller.report.campaigns import MARKUP, observed, tell
from tests.controller.watch.running import served, swaying
from tests.studies import build, two_masses


def card(page, title, text):
    page.locator(".card", has_text=title).filter(has_text=text).wait_for()


def post(folder, age, **state):
    site = {"site": MARKUP, "detail": "", "test": 3, "physical": True, "since": time.time() - 300} | state
    (folder / "draft").write_text(json.dumps({"updated": time.time() - age, "sites": [site]}))
    (folder / "draft").replace(folder / "sites.json")


def test_the_page_follows_a_running_test(browser, tmp_path):
    with Campaign(observed(tmp_path)) as campaign, served(tmp_path) as url, visiting(browser, url) as page:
        page.get_by_text("Test 9: k1 = 210 kN/m").wait_for()
        assert "EMULATED" in page.inner_text(".banner")
        test = campaign.add({"k1": 3e5, "k2": 7e5})
        with swaying(campaign, test) as sway:
            sway(0.02, 2)
            card(page, "State", "step 2,000 of 30,000")
            card(page, "Stroke", "60% left")
            card(page, "Velocity", "peak 0.0628 of 1 m/s")
            card(page, "Missed deadlines", "0% of the steps")
            # More rows than the page keeps, and then a peak that is not the latest.
            sway(0.048, 1)
            sway(0.01, 12)
            card(page, "State", "step 15,000 of 30,000")
            assert page.locator(".card.poor").inner_text().split()[:3] == ["Stroke", "4.0%", "left"]
            page.wait_for_function("document.querySelector('#test .plot').data?.[0].x.at(-1) > 14.9")
            history = plotted(page, "link: history")
            assert max(history["target"][1]) == pytest.approx(48, abs=0.05)
            assert history["target"][1] != history["emulated"][1]
            sway(0.06, 1)
            card(page, "State", "stopped")
            assert "stroke limit" in page.inner_text("#test")

        page.get_by_text("Each test owns the Voronoi cell").wait_for()
        page.locator("#tests", has_text="started").wait_for()
        assert plotted(page, "sway (mm)")["next"] == ([300], [700])
        assert "R-hat" in page.inner_text("#learning")


def test_the_page_follows_a_campaign_and_its_sites_from_the_start(browser, tmp_path):
    with (
        Campaign(tmp_path, build(two_masses(name=MARKUP))) as campaign,
        served(tmp_path) as url,
        visiting(browser, url) as page,
    ):
        page.get_by_text("0 of 8 tests").wait_for()
        assert page.inner_text("h1") == MARKUP
        tell(campaign, {})
        post(tmp_path, -3600, state="waiting", detail=f"asked {MARKUP}")
        page.get_by_text("1 test", exact=True).wait_for()
        page.locator("#sites .fair", has_text="waiting").wait_for()
        assert f"asked {MARKUP}" in page.inner_text("#sites") and page.locator("main img").count() == 0
        assert len(plotted(page, "link: hysteresis loop")["emulated"][0]) == campaign.study.steps
        post(tmp_path, 60, state="running")
        page.get_by_text("last known states").wait_for()


def test_the_page_says_when_it_is_no_longer_live(browser, tmp_path):
    page = browser.new_page()
    with Campaign(tmp_path, build(two_masses())), served(tmp_path) as url:
        page.goto(url, timeout=0)
        page.get_by_text("live, read-only").wait_for(timeout=0)
        (tmp_path / "campaign.sqlite").rename(tmp_path / "moved")
        page.get_by_text("not live: The campaign's folder cannot be read").wait_for(timeout=0)
    page.close()
