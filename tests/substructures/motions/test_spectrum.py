import numpy as np
import pytest
from scipy.signal import lsim

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.motions import Motion, read_motion, spectral_acceleration

NOISE = Motion(np.random.default_rng(1).standard_normal(400), 0.01)


@pytest.mark.parametrize("damping", [0, 0.05, 0.7])
@pytest.mark.parametrize("period", [0.05, 0.4, 3, 20])
def test_agrees_with_a_state_space_solution(period, damping):
    frequency = 2 * np.pi / period
    time = np.arange(0, NOISE.duration + period / 2, 0.0025)
    ground = np.interp(time, NOISE.time, NOISE.acceleration, right=0)
    _, response, _ = lsim(([frequency**2], [1, 2 * damping * frequency, frequency**2]), ground, time)
    assert spectral_acceleration(NOISE, period, damping) == pytest.approx(np.abs(response).max(), rel=0.01)


def test_a_sudden_load_doubles_the_static_response():
    assert spectral_acceleration(Motion(np.ones(201), 0.01), [1.0], damping=0) == pytest.approx([2], rel=1e-9)


def test_a_rigid_oscillator_follows_the_ground():
    assert spectral_acceleration(NOISE, [0, 1e-7]) == pytest.approx([NOISE.pga] * 2, rel=1e-4)


def test_el_centro(shared_data):
    motion = read_motion(shared_data / "motions/elcentro.txt", 0.02, "g")
    periods = np.array([0.5, 1, 2])
    displacements = spectral_acceleration(motion, periods, 0.02) * (periods / (2 * np.pi)) ** 2
    assert displacements == pytest.approx([0.067942, 0.151588, 0.189668], abs=1e-6)


@pytest.mark.parametrize(("period", "damping"), [(-1, 0.05), (np.nan, 0.05), (1, 5)])
def test_bad_oscillators(period, damping):
    with pytest.raises(InputError, match="spectrum"):
        spectral_acceleration(NOISE, period, damping)


def test_a_motion_cannot_be_scaled_twice_by_accident():
    assert NOISE.scaled(2).pga == 2 * NOISE.pga
    with pytest.raises(ValueError, match="read-only"):
        NOISE.acceleration[:] *= 9.81
