import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hybridlab.controller.simulation.kernels import finish_step
from hybridlab.substructures import stepping
from hybridlab.substructures.integrators import INTEGRATORS, stability_margin
from hybridlab.substructures.structure import Structure, natural_modes

STATE = [stepping.U, stepping.V, stepping.A]


def oscillator(weights, dt, k, c=0.0):
    """Of unit mass, with one port to the ground that is assumed to have no stiffness."""
    one = np.ones((1, 1, 1))
    structure = Structure(one, c * one, k * one, one[0], one[0], 0 * one)
    modes = natural_modes(structure.mass, structure.assembled)
    assert modes.shapes[0, 0, 0] == 1
    return stepping.at_rest(structure, modes, weights, dt)


def released(method, radius, dt, k, c, steps):
    """From a displacement of 1, in KR-alpha's own variables, which are the predictors."""
    weights = INTEGRATORS[method](radius)
    dynamics = oscillator(weights, dt, k, c)
    a = -k / (1 + weights.gamma * dt * c + weights.beta * dt**2 * k)
    dynamics.modes[STATE, 0, 0] = 1 + weights.beta * dt**2 * a, weights.gamma * dt * a, a
    stepping.predict(dynamics)
    path = []
    for _ in range(steps):
        path.append(dynamics.targets[0, 0, 0])
        finish_step(dynamics)
    return np.array(path)


def spectral_radius(weights, k, extra_k=0.0, extra_c=0.0):
    columns = []
    for start in np.eye(4):
        dynamics = oscillator(weights, 1.0, k)
        dynamics.modes[STATE, 0, 0], dynamics.ports[stepping.OLD_EXCESS] = start[:3], start[3]
        stepping.predict(dynamics)
        dynamics.ports[stepping.FORCE] = extra_k * dynamics.targets[0] + extra_c * dynamics.targets[1]
        finish_step(dynamics)
        columns.append([*dynamics.modes[STATE, 0, 0], dynamics.ports[stepping.OLD_EXCESS, 0, 0]])
    return np.abs(np.linalg.eigvals(columns)).max()


def margin(weights, *values):
    return stability_margin(weights, 1.0, *(np.full((1, 1, 1), value) for value in values))[0]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("kr-alpha", [0.87335092, 0.66340572, 0.39165623, 0.08488540, -0.22701550]),
        ("mkr-alpha", [0.85334555, 0.62755406, 0.34523898, 0.03365496, -0.27758319]),
    ],
)
def test_the_first_steps_match_the_explicit_matrix_form(method, expected):
    np.testing.assert_allclose(released(method, 0.5, 0.05, 40.0, 0.2, 5), expected, atol=1e-8)


def test_chen_ricles_is_kr_alpha_without_numerical_damping():
    paths = [released(method, 1.0, 0.05, 40.0, 0.2, 200) for method in ("chen-ricles", "kr-alpha")]
    np.testing.assert_allclose(*paths, atol=1e-11)


@pytest.mark.parametrize(("method", "overshoot"), [("kr-alpha", 47), ("mkr-alpha", 1.01)])
def test_mkr_alpha_does_not_overshoot(method, overshoot):
    peak = max(np.abs(released(method, 1.0, 1.0, 1e4, 0.0, 30)).max(), 1.0)
    assert peak == pytest.approx(overshoot, rel=0.04)


@pytest.mark.parametrize("method", ["kr-alpha", "mkr-alpha", "alpha-os"])
def test_high_modes_decay_at_the_stated_radius(method):
    assert spectral_radius(INTEGRATORS[method](0.6), 1e8) == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize(("omega", "stable"), [(2.80, True), (2.85, False)])
def test_the_margin_is_exact_for_an_underestimated_stiffness(omega, stable):
    weights, k = INTEGRATORS["chen-ricles"](1.0), omega**2
    assert (margin(weights, k, k / 2, 0.0) > 0) == stable == (spectral_radius(weights, k, k / 2) < 1 + 1e-9)


@given(
    st.sampled_from(list(INTEGRATORS)),
    st.floats(0.5, 1),
    st.floats(0.01, 6),
    st.floats(0, 1.5),
    st.floats(0, 0.5),
)
def test_a_step_with_a_margin_loses_at_most_a_thousandth_of_critical_damping(
    method, radius, k, extra_k, extra_c
):
    weights, extra_k = INTEGRATORS[method](radius), extra_k**5
    assume(margin(weights, k, extra_k, extra_c) > 0)
    assert spectral_radius(weights, k, extra_k, extra_c) < 1 + 1e-3 * np.sqrt(k + extra_k)
