import numpy as np
import pytest
from scipy import optimize, signal, stats

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.files import GRAVITY
from hybridlab.substructures.motions import synthetic_motion

SITE = {"arias": 1.5, "duration": 8, "t_mid": 6, "frequency": 4, "frequency_slope": -0.15, "damping": 0.3}


def test_agrees_with_the_model_summed_pulse_by_pulse():
    motion = synthetic_motion(**SITE, seed=3, dt=0.02)
    time = motion.time

    def misfit(guess):
        start, middle, end = stats.gamma.ppf([0.05, 0.45, 0.95], guess[0], scale=guess[1])
        return end - start - 8, middle - 6

    shape, scale = optimize.fsolve(misfit, [6, 1])
    envelope = np.sqrt(1.5 * 2 * GRAVITY / np.pi * stats.gamma.pdf(time, shape, scale=scale))
    frequency, lag = 2 * np.pi * (4 - 0.15 * (time - 6)), np.maximum(time[:, None] - time, 0)
    pulses = frequency * np.exp(-0.3 * frequency * lag) * np.sin(frequency * np.sqrt(1 - 0.3**2) * lag)
    noise = np.random.default_rng(3).standard_normal(time.size)
    shaking = envelope * (pulses @ noise) / np.maximum(np.linalg.norm(pulses, axis=1), 1e-300)
    _, expected, _ = signal.lsim(([1, 0, 0], [1, 0.4 * np.pi, (0.2 * np.pi) ** 2]), shaking, time)
    assert motion.acceleration == pytest.approx(expected, abs=0.005 * motion.pga)


def test_realisations_have_the_intensity_and_duration_asked_for():
    motions = [synthetic_motion(**SITE, seed=seed) for seed in range(40)]
    assert np.mean([motion.arias for motion in motions]) == pytest.approx(1.5, rel=0.06)
    assert np.mean([motion.significant_duration for motion in motions]) == pytest.approx(8, rel=0.06)


def test_the_seed_decides():
    first, again, other = (synthetic_motion(**SITE, seed=seed).acceleration for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_frequency_that_would_fall_below_zero_levels_off():
    assert 0.5 < synthetic_motion(**{**SITE, "frequency_slope": -1}, seed=1).pga < 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"arias": 0}, "arias"),
        ({"damping": 1}, "damping"),
        ({"duration": 60}, "times its t_mid"),
        ({"frequency": 60}, "cannot carry"),
        ({"dt": 1e-9}, "samples"),
    ],
)
def test_bad_parameters(change, cause):
    with pytest.raises(InputError, match=cause):
        synthetic_motion(**{**SITE, **change}, seed=1)
