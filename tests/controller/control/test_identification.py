import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from hybridlab.controller.control import identification_signal, identify, model_fits, safe_amplitude
from hybridlab.controller.control.response import measure
from tests.controller.control.plants import DT, identified, lagging

SWEEP = identification_signal(DT, 1e-3)


@settings(max_examples=10)
@given(st.floats(2e-4, 0.025), st.floats(2, 20), st.floats(0.8, 1.2), st.integers(0, 2))
def test_any_sweep_stays_small_rests_at_both_ends_and_identifies(dt, duration, gain, steps):
    sweep = identification_signal(dt, 1e-3, duration)
    assert 0.7e-3 < np.abs(sweep[:, 0]).max() <= 1e-3
    assert not sweep[0, :2].any()
    assert not sweep[-round(0.5 / dt) :].any()
    reached = gain * np.roll(sweep[:, 0], steps)
    model = identify(sweep[:, 0], reached, 1e6 * reached, dt)
    assert model_fits(model, dt, 1)
    assert model["channels"][0]["gain"] == pytest.approx(gain, rel=1e-3)
    assert model["channels"][0]["delay"] == pytest.approx(steps * dt, abs=1e-5)


def test_the_safe_amplitude_keeps_both_caps():
    assert safe_amplitude(2e-3, np.inf, 1e8) == pytest.approx(1.6e-3)
    amplitude = safe_amplitude(2e-3, 5e3, 1e7, 1e5, DT, 300)
    assert np.abs(identification_signal(DT, amplitude) @ [1e7, 1e5, 300]).max() == pytest.approx(4e3)


def test_the_response_is_scipys_within_its_stated_scatter():
    reached = signal.lfilter(*lagging(), SWEEP[:, 0])
    noisy = reached + np.random.default_rng(1).normal(0, 1e-5, len(reached))
    found = measure(SWEEP[:, 0], noisy, reached, DT)
    wanted = signal.freqz(*lagging(), found.frequency, fs=1 / DT)[1]
    assert found.noise == pytest.approx(1e-5, rel=0.1)
    assert np.mean(np.abs((found.displacement - wanted) / found.scatter) ** 2) == pytest.approx(1, abs=0.25)


def test_stiffness_damping_and_mass_are_found():
    dt = 1 / 8192
    sweep = identification_signal(dt, 1e-3, 3)
    found = measure(sweep[:, 0], sweep[:, 0], sweep @ [1e6, 2e4, 30], dt)
    assert found.impedance == pytest.approx([1e6, 2e4, 30], rel=0.06)


@pytest.mark.parametrize(
    ("plant", "noise", "cause"),
    [
        (lagging(gain=-1), 0, "moved -1.00 times as far"),
        (lagging(gain=0), 0, "moved 0.00 times as far"),
        (lagging(gain=25.4), 0, "moved 25.* times as far"),
        (lagging(steps=200), 0, "lags by 0.20 s"),
        (lagging(), 2e-3, "lost in the displacement sensor's noise"),
        (lagging(), np.inf, "not finite"),
    ],
)
def test_a_rig_that_does_not_follow_is_refused(plant, noise, cause):
    with pytest.raises(ValueError, match=cause):
        identified(plant, noise)


def test_a_rig_without_a_specimen_is_identified():
    assert model_fits(identified(lagging(), stiffness=0.0), DT, 1)


def test_only_a_whole_model_of_this_rig_is_taken_up():
    model = json.loads(json.dumps(identified(lagging())))
    (known,) = model["channels"]
    assert model_fits(model, DT, 1)
    assert not model_fits(model, 2 * DT, 1)
    assert not model_fits(model, DT, 2)
    spoilt = [known | {"weights": [np.nan] * 7}, known | {"inverse": [1.0]}, known | {"gain": "one"}, {}]
    for other in [None, {}, model | {"format": 0}, *(model | {"channels": [each]} for each in spoilt)]:
        assert not model_fits(other, DT, 1)
