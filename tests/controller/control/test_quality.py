import numpy as np
import pytest
from scipy import linalg, optimize

from hybridlab.controller.control import Quality, StructureModes, assess, critical_delay
from hybridlab.controller.control.quality import energy_error

DT = 1e-3
TIME = DT * np.arange(10_001)
TURNING = 4 * np.pi
TARGET = 0.02 * np.sin(TURNING * TIME)


def test_the_figures_of_a_sine_are_their_closed_forms():
    gain, delay = 0.97, 0.005
    reached = gain * 0.02 * np.sin(TURNING * (TIME - delay))
    found = assess(TARGET, reached, 1e6 * reached, DT)
    drift = gain * TURNING * np.sin(TURNING * delay) / 2 * TIME[-1]
    assert found.delay == pytest.approx(delay, rel=0.005)
    assert found.amplitude_error == pytest.approx(gain - 1, abs=1e-4)
    assert found.rms_error == pytest.approx(abs(gain * np.exp(-1j * TURNING * delay) - 1), rel=1e-3)
    assert found.tracking_indicator == pytest.approx(-drift, rel=1e-3)
    assert energy_error(TARGET, reached, 1e6 * reached) == pytest.approx(1e6 * 0.02**2 * drift, rel=1e-3)
    assert "energy error" in found.poor


def test_the_energy_error_is_the_share_of_the_damping_that_a_lag_cancels():
    reached = 0.02 * np.sin(TURNING * (TIME - 1e-4))
    found = assess(TARGET, reached, 1e6 * reached, DT, damping=1e4)
    assert found.energy_error == pytest.approx(1e6 * 1e-4 / 1e4, rel=0.07)
    assert found.poor is None


def test_noise_is_reported_but_not_blamed():
    reached = TARGET + np.random.default_rng(0).normal(0, 0.1 * TARGET.std(), len(TIME))
    found = assess(TARGET, reached, 1e6 * TARGET, DT, damping=1e4)
    assert (found.rms_error, found.noise) == pytest.approx((0.1, 0.1), rel=0.03)
    assert found.poor is None


def test_the_worst_channel_that_moved_counts():
    target = np.outer(TARGET, [1, 0.5, 1e-6])
    found = assess(target, target * [1.01, 0.9, 5], 0 * target, DT)
    assert (found.amplitude_error, found.rms_error) == pytest.approx((-0.1, 0.1))
    assert "amplitude error -10.0% exceeds 5%" in found.poor


@pytest.mark.parametrize("target", [np.zeros(0), np.ones(2), np.zeros(100), np.full(100, np.nan)])
def test_no_movement_has_no_figures(target):
    assert assess(target, target, target, DT) == Quality()


def test_the_critical_delay_of_one_mass():
    mass, damping, frame, specimen = 1000.0, 2500.0, 3e6, 1e6

    def numerical(turning):
        return frame - mass * turning**2 + 1j * damping * turning

    turning = optimize.brentq(lambda each: abs(numerical(each)) - specimen, np.sqrt(frame / mass), 1e3)
    found = critical_delay(mass, damping, frame + specimen, specimen)
    assert found == pytest.approx(-np.angle(-numerical(turning)) / turning, rel=1e-6)
    assert found == pytest.approx(damping / specimen, rel=0.01)
    assert critical_delay(mass, 0, frame + specimen, specimen) == pytest.approx(0, abs=1e-9)
    assert critical_delay(mass, 1e5, frame + specimen, specimen) == np.inf


MASS, STIFFNESS = np.diag([8e3, 9e3]), np.array([[9e5, -5e5], [-5e5, 15e5]])
DAMPING = 0.2 * MASS + 0.002 * STIFFNESS


def test_the_critical_delay_is_where_a_pade_model_of_two_masses_turns_unstable():
    link, inverse = np.array([-1.0, 1.0]), np.linalg.inv(MASS)
    specimen = 5e5 * np.outer(link, link)

    def growth(delay):
        system = np.zeros((6, 6))
        system[:2, 2:4] = np.eye(2)
        system[2:4, :2], system[2:4, 2:4] = -inverse @ STIFFNESS, -inverse @ DAMPING
        system[4, 5], system[5, :2], system[5, 4:] = 1, link, (-12 / delay**2, -6 / delay)
        system[2:4, 5] = inverse @ link * 5e5 * 12 / delay
        return np.linalg.eigvals(system).real.max()

    wanted = optimize.brentq(growth, 1e-4, 0.05)
    assert critical_delay(MASS, DAMPING, STIFFNESS, specimen) == pytest.approx(wanted, rel=1e-4)


def test_the_flexibility_bounds_the_structures_in_a_scaled_laboratory():
    squares, shapes = linalg.eigh(STIFFNESS, MASS)
    modes = StructureModes(squares, np.diag(shapes.T @ DAMPING @ shapes), shapes[:1])
    (felt,) = modes.felt(np.array([[0.5]]), np.array([[4.0]]), time_scale=2.0)
    frequency = np.geomspace(0.1, 100, 300)
    turning = 2 * np.pi * 2.0 * frequency[:, None, None]
    wanted = (
        0.5 * 4.0 * np.abs(np.linalg.inv(STIFFNESS - turning**2 * MASS + 1j * turning * DAMPING)[:, 0, 0])
    )
    assert (felt.at(frequency) >= wanted).all()
    assert felt.at(frequency)[-1] == pytest.approx(wanted[-1], rel=0.01)
