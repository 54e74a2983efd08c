import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from hybridlab.controller.simulation import emulate
from hybridlab.controller.twin import records, replay_twin, twin_warnings, update_twins
from hybridlab.controller.twin.dispersion import correlation_length
from hybridlab.controller.twin.evidence import Record, thinned
from tests.studies import build, two_masses
from tests.twins import BOUC_WEN, emulated_tests, study_with, uniform

TRUE = {"k": 5e5, "alpha": 0.1, "yield_force": 6e3}


def twin_of(study, tests, previous=None):
    return update_twins(study, tests, {"link": previous} if previous else {}, 1)["link"]


def test_a_known_law_is_recovered_through_correlated_noise():
    study, rng = study_with(emulator={"law": "bouc-wen"} | TRUE), np.random.default_rng(1)
    tests = emulated_tests(study, 3)
    for test in tests:
        drift = lfilter([30.0], [1, -0.97], rng.standard_normal(test.history.force.shape), axis=0)
        test.history = replace(test.history, force=test.history.force + drift)
    twin = twin_of(study, tests)
    assert twin["problem"] is None and twin["own_family"] and twin == json.loads(json.dumps(twin))
    for name, value in TRUE.items():
        found = twin["posterior"][name]
        assert abs(found["mean"] - value) < 3 * found["sd"] < 0.2 * value


def test_repeating_a_test_makes_an_inexact_law_little_surer():
    study = study_with()
    history = emulated_tests(study, 1)[0].history
    once, often = (
        twin_of(study, [SimpleNamespace(number=number, history=history) for number in range(count)])
        for count in (1, 25)
    )
    assert often["posterior"]["k"]["sd"] > 0.4 * once["posterior"]["k"]["sd"] and not often["own_family"]


def test_correlation_length_is_that_of_an_autoregression():
    noise = lfilter([1.0], [1, -0.8], np.random.default_rng(1).standard_normal((50_000, 1)), axis=0)
    assert correlation_length(noise) == pytest.approx(1.8 / 0.2, rel=0.1)


@pytest.mark.parametrize(
    "emulator",
    [
        [{"law": "sc-vd", "k1": 4e5, "k2": 4e4, "preload": 3e3, "gap": 1e-3, "c": 4e3, "exponent": 0.6}],
        [{"law": "peak-oriented", "k": 5e5, "alpha": 0.05, "yield_force": 4e3, "pinching": 0.6}],
        [{"law": "bouc-wen"} | TRUE | {"delta_nu": 5e-4, "delta_eta": 1e-3}],
    ],
    ids=lambda laws: laws[0]["law"],
)
def test_an_automatic_twin_predicts_a_test_that_it_has_not_seen(emulator):
    study = study_with("auto", emulator)
    *seen, unseen = emulated_tests(study, 4)
    force, _, _ = replay_twin(twin_of(study, seen), unseen.history.displacement, unseen.history.velocity)
    assert np.std(force - unseen.history.force) < 0.02 * np.abs(unseen.history.force).max()


def test_the_band_holds_about_nine_tenths_of_a_measured_force():
    study = study_with()
    tests = emulated_tests(study, 4)
    twin, inside = twin_of(study, tests), []
    for history in (test.history for test in tests):
        _, low, high = replay_twin(twin, history.displacement, history.velocity)
        inside.append(np.mean((low <= history.force) & (history.force <= high)))
    assert 0.8 < np.mean(inside) < 0.98


def test_a_specimen_with_two_channels_gets_laws_along_each():
    sliders = [
        {"law": "bilinear", "k": 2e5, "yield_force": 2e3, "along": [1, 0]},
        {"law": "bilinear", "k": 3e5, "yield_force": 4e3, "alpha": 0.1, "along": [0, 1]},
    ]
    link = {"deformations": [{1: 1.0}, {2: 1.0}], "stiffness": [2e5, 3e5], "emulator": sliders}
    study = build(two_masses(specimens={"link": link}, responses={"sway": {"peak": "displacement", "of": 1}}))
    twin = twin_of(study, emulated_tests(study, 2))
    assert twin["error"] < 0.005 and {tuple(law["along"]) for law in twin["laws"]} == {(1, 0), (0, 1)}


@pytest.mark.parametrize(("gain", "surprising"), [(1.0, False), (0.6, True)])
def test_only_a_changed_specimen_surprises(gain, surprising):
    study = study_with()
    tests = emulated_tests(study, 6, gain)
    twin = twin_of(study, tests, twin_of(study, tests[:4]))
    assert [each["test"] for each in twin["surprises"]] == [6] * surprising
    assert bool(twin["surprise"]) == surprising
    again = twin_of(study, [*tests, SimpleNamespace(number=7, history=None)], twin)
    assert not again["surprise"] and again["surprises"] == twin["surprises"]


def test_tests_without_usable_forces_give_no_twin():
    study = study_with()
    history = emulate(study, study.medians).history
    unusable = [
        None,
        replace(history, force=0 * history.force),
        replace(history, force=np.nan * history.force),
    ]
    tests = [SimpleNamespace(number=number, history=each) for number, each in enumerate(unusable)]
    assert update_twins(study, tests, {}, 1) == {}


def test_thinning_keeps_every_reversal_of_a_long_record():
    phase = np.linspace(0, 60 * np.pi, 100_001)[:, None]
    path = phase * np.sin(phase)
    reversals = path[1:-1][np.diff(np.sign(np.diff(path[:, 0]))) != 0]
    kept = thinned(Record(path, path, path), 200).displacement
    assert len(kept) < 270 and np.isin(reversals, kept).all()


def test_a_long_campaign_is_thinned_but_keeps_its_newest_tests():
    study = study_with()
    history = emulate(study, study.medians).history
    tests = [SimpleNamespace(number=number, history=history) for number in range(300)]
    kept = records.specimen_records(study, tests, ["link"])["link"]
    assert {0, 298, 299} <= kept.keys() and len(kept) < 80


@pytest.mark.parametrize(
    ("twin", "cause"),
    [
        (BOUC_WEN | {"k": uniform(-2, -1)}, "could not be fitted: k must be above zero"),
        (BOUC_WEN | {"k": uniform(1e3, 2e3)}, "widen its priors"),
    ],
)
def test_priors_that_cannot_work_are_named(twin, cause):
    study = study_with(twin)
    twins = update_twins(study, emulated_tests(study, 1), {}, 1)
    assert cause in " ".join(twin_warnings(study, twins, dry_run=False))
