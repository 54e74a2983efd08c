import numpy as np
import pytest
from scipy import signal

from hybridlab.controller.control import KINDS, Compensator, ats, filters, hysteresis
from hybridlab.controller.control.polynomial import extrapolation_weights
from hybridlab.emulators.laws import Law, LawSet
from tests.controller.control.plants import DT, TIME, TONES, error, follow, identified, lagging

LATE = slice(3 * 1024, None)


@pytest.fixture(scope="module")
def model():
    return identified(lagging(), noise=2e-6)


@pytest.mark.parametrize(
    ("order", "ahead", "weights"),
    [
        (2, 1, [3, -3, 1]),
        (3, 1, [4, -6, 4, -1]),
        (3, 0.5, [2.1875, -2.1875, 1.3125, -0.3125]),
        (3, 10, [286, -780, 715, -220]),
    ],
)
def test_extrapolation_weights(order, ahead, weights):
    assert extrapolation_weights(order, ahead) == pytest.approx(weights)


@pytest.mark.parametrize("delay", [0.0004, 0.0123])
def test_extrapolation_is_exact_for_a_cubic(delay):
    cubic = np.polynomial.Polynomial([0, 1, -2, 3])
    commands, _ = follow(Compensator("polynomial", DT, delay=delay), lagging(), cubic(TIME[:300]))
    assert commands[100:] == pytest.approx(cubic(TIME[100:300] + delay), rel=1e-9)


def test_the_filter_of_ats_is_scipys_butterworth():
    row = np.concatenate([filters.butterworth(20, DT), np.zeros(filters.MEMORY)])
    noise = np.random.default_rng(0).normal(size=300)
    found = [filters.low_pass.py_func(row, 0, filters.COEFFICIENTS, value) for value in noise]
    assert found == pytest.approx(signal.sosfilt(signal.butter(6, 20, fs=1 / DT, output="sos"), noise))


def test_ats_finds_the_inverse_of_a_gain_a_delay_and_a_lag():
    compensator, delay, lag = Compensator("ats", DT, delay=0.02), 6 * DT, 0.008
    _, reached = follow(compensator, lagging())
    # A backward difference is half a step old, which the acceleration's weight makes up for.
    series = np.array([1, delay + lag, delay * lag + delay**2 / 2 + (delay + lag) * DT / 2]) / 0.96
    assert compensator.table[0, ats.WEIGHTS : ats.WEIGHTS + 3] == pytest.approx(series, rel=0.02)
    assert error(reached[LATE], TONES[LATE]) < 0.002


def test_ats_survives_a_single_tone():
    tone = 0.01 * np.minimum(TIME, 1) ** 3 * np.sin(12 * TIME)
    _, reached = follow(Compensator("ats", DT, delay=0.01), lagging(), tone)
    assert error(reached[LATE], tone[LATE]) < 0.002


@pytest.mark.parametrize(("kind", "most"), [("adaptive", 0.0005), ("ats", 0.002), ("polynomial", 0.02)])
def test_an_identified_compensator_tracks_from_the_start(model, kind, most):
    assert error(signal.lfilter(*lagging(), TONES), TONES) > 0.1
    assert error(follow(Compensator(kind, DT, model=model), lagging())[1], TONES) < most


@pytest.mark.parametrize("kind", KINDS)
def test_an_ideal_actuator_stays_exact(kind):
    ideal = np.array([1.0, 0.0]), np.array([1.0])
    commands, _ = follow(Compensator(kind, DT, model=identified(ideal)), ideal, TONES[:2048])
    assert commands == pytest.approx(TONES[:2048], rel=0, abs=1e-12)


def test_the_default_follows_a_rig_that_has_changed_and_carries_that(model):
    warmer, first = lagging(gain=0.93, lag=0.010), slice(512)
    compensator = Compensator("adaptive", DT, model=model)
    _, reached = follow(compensator, warmer)
    assert error(reached[LATE], TONES[LATE]) < 0.002
    _, again = follow(Compensator("adaptive", DT, model=compensator.learnt()), warmer, TONES[first])
    assert error(again, TONES[first]) < 0.3 * error(reached[first], TONES[first])
    assert (model["tests"], compensator.learnt()["tests"]) == (0, 1)


def test_a_dead_sensor_cannot_wind_the_default_up(model):
    commands, _ = follow(Compensator("adaptive", DT, model=model), lagging(gain=1e-9))
    assert np.abs(commands).max() < 2 * np.abs(TONES).max()


def test_force_never_moves_an_actuator_that_should_rest(model):
    (known,) = model["channels"]
    eager = model | {"channels": [known | {"weights": known["limits"]}]}
    commands, _ = follow(
        Compensator("adaptive", DT, model=eager),
        lagging(),
        np.zeros(500),
        lambda step, _: np.array([1e5 * (step > 99)]),
    )
    assert not commands.any()


@pytest.mark.parametrize("kind", ["adaptive", "ats"])
def test_a_reading_that_is_not_a_number_teaches_nothing(model, kind):
    def force(step, reached):
        return 5e5 * reached * (np.nan if step == 1500 else 1)

    _, reached = follow(Compensator(kind, DT, model=model), lagging(), force=force)
    assert error(reached[LATE], TONES[LATE]) < 0.002


@pytest.mark.parametrize("kind", KINDS[1:])
def test_commands_keep_their_reach_and_speed(model, kind):
    targets = TONES[:2048]
    commands, _ = follow(Compensator(kind, DT, model=model, reach=1e-3), lagging(), targets)
    assert np.abs(commands - targets).max() == pytest.approx(1e-3)
    commands, _ = follow(Compensator(kind, DT, model=model, speed=0.1), lagging(), targets)
    assert 0.095 < np.abs(np.diff(commands)).max() / DT < 0.1


def test_a_motion_that_starts_abruptly_gives_no_jump(model):
    targets = 0.5 * 3.0 * TIME[:100] ** 2
    commands, _ = follow(Compensator("adaptive", DT, model=model), lagging(), targets)
    jump = 3.0 * model["channels"][0]["ats"][2]
    assert np.abs(commands[:3]).max() < 0.1 * jump


@pytest.mark.parametrize(
    "law",
    [
        Law("bilinear", {"k": 1e6, "alpha": 0.05, "yield_displacement": 2e-3}),
        Law("sc-vd", {"k1": 1e6, "k2": 5e4, "preload": 2e3, "gap": 1e-3}),
    ],
)
def test_the_outline_of_large_loops_predicts_smaller_ones(law):
    path = np.where(TIME < 4, 8e-3, 5e-3) * np.sin(2 * np.pi * TIME)
    forces, state = LawSet([law]).follow(path).ravel(), hysteresis.new_state(DT, 1e6, 1e6, 1e-3)
    predicted = []
    for position, force in zip(path, forces, strict=True):
        predicted.append(hysteresis.predict_force(state, 0, position))
        hysteresis.trace_outline(state, 0, position, force)
    assert error(predicted[4 * 1024 :], forces[4 * 1024 :]) < 0.03


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"kind": "magic"}, "choose from none, polynomial, ats, adaptive"),
        ({"kind": "adaptive"}, "needs the rig to be identified"),
        ({"kind": "ats", "delay": 20.0}, "between 0 and 0.5 s"),
    ],
)
def test_an_impossible_compensator_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Compensator(dt=DT, **arguments)
