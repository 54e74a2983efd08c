import numpy as np
import pytest
from scipy import signal

from hybridlab.emulators.actuator import LagActuator, ServoHydraulic
from hybridlab.emulators.actuator_bench import Bench
from hybridlab.emulators.laws import Law, LawSet
from hybridlab.emulators.sensor import Sensor

DT, SPRING, DASHPOT = 1 / 1024, 1.19e6, 114.0
TIME = DT * np.arange(2048)
COMMAND = 2e-3 * np.sin(np.pi * TIME / 2) ** 2 * (np.sin(22 * TIME) + 0.2 * np.sin(100 * TIME))


def specimen():
    return LawSet([Law("elastic", {"k": SPRING}), Law("damper", {"c": DASHPOT})])


def play(bench, commands=COMMAND, signals="true"):
    rows = []
    for command in commands:
        bench.step(np.full(bench.channels, command), np.zeros(bench.channels))
        rows.append(getattr(bench, signals).copy())
    return np.moveaxis(rows, 0, -1).squeeze()


def error(found, wanted):
    return np.abs(found - wanted).max() / np.abs(wanted).max()


def test_the_servo_hydraulic_actuator_follows_its_transfer_function():
    impedance = [29.13, DASHPOT, SPRING]
    oil = np.polyadd(np.polymul([1, 3.3], impedance), [4.2297e6, 0])
    denominator = np.polyadd(np.polymul([1, 425, 99_976], oil), [2.1283e13])
    displacement, force = play(Bench(specimen(), DT, ServoHydraulic()))
    for found, numerator in ((displacement, [1.0]), (force, impedance)):
        wanted = signal.lsim((1.0261 * 2.1283e13 * np.array(numerator), denominator), COMMAND, TIME)[1]
        assert error(found, wanted) < 5e-4


def test_its_force_saturates():
    displacement, force = play(
        Bench(specimen(), DT, ServoHydraulic(max_force=1000)), 5e-3 * np.minimum(TIME, 1)
    )
    assert force.max() == 1000
    assert displacement[-500:].mean() == pytest.approx(1000 / SPRING, rel=0.01)


def test_a_python_specimen_moves_as_a_compiled_one_does():
    class Own:
        def force(self, displacement, velocity):
            return SPRING * displacement + DASHPOT * velocity

        reset = snapshot = restore = lambda *_: None

    compiled, own = (play(Bench(each, DT, ServoHydraulic()), COMMAND[:600]) for each in (specimen(), Own()))
    assert error(own[1], compiled[1]) < 1e-3


@pytest.mark.parametrize(("delay", "lag"), [(6 * DT, 0.008), (0.0123, 0.008), (0.0123, 0.0)])
def test_a_lagging_actuator_is_a_gain_a_delay_and_a_lag(delay, lag):
    wanted = 0.96 * np.interp(TIME - delay, TIME, COMMAND)
    if lag:
        wanted = signal.lsim(([1], [lag, 1]), wanted, TIME)[1]
    displacement, force = play(Bench(specimen(), DT, LagActuator(0.96, lag, delay, mass=20)))
    velocity = np.gradient(wanted, DT)
    assert error(displacement, wanted) < 1e-9
    assert error(force, SPRING * wanted + DASHPOT * velocity + 20 * np.gradient(velocity, DT)) < 0.01


def test_it_goes_no_faster_than_its_top_speed():
    displacement, _ = play(Bench(specimen(), DT, LagActuator(max_velocity=0.01)), np.full(200, 1e-3))
    assert displacement == pytest.approx(np.minimum(0.01 * (TIME[:200] + DT), 1e-3))


def test_the_default_is_exact():
    displacement, force = play(Bench(specimen(), DT), signals="measured")
    assert np.array_equal(displacement, COMMAND)
    assert force == pytest.approx(SPRING * COMMAND)


@pytest.mark.parametrize("actuator", [ServoHydraulic(), LagActuator(0.9, 0.01, 0.01)])
def test_it_stays_where_a_slow_move_left_it(actuator):
    bench = Bench(specimen(), DT, actuator)
    bench.settle(np.array([3e-3]), np.zeros(1))
    bench.retime(DT / 2)
    assert pytest.approx(np.tile([3e-3, 3e-3 * SPRING], (300, 1))) == play(bench, np.full(300, 3e-3)).T
    bench.reset()
    assert not play(bench, np.zeros(50)).any()


def test_noise_is_white_seeded_and_each_channels_own():
    def noise(seed):
        springs = LawSet([Law("elastic", {"k": 1.0}, [1, 1])], channels=2)
        return play(Bench(springs, DT, None, Sensor(1e-5), Sensor(2.0), seed), 0 * TIME, "measured").reshape(
            4, -1
        )

    found = noise(1)
    assert found.std(axis=1) == pytest.approx([1e-5, 1e-5, 2, 2], rel=0.05)
    assert np.corrcoef([*found, np.roll(found[0], 1), np.roll(found[0], 64)]) == pytest.approx(
        np.eye(6), abs=0.08
    )
    assert np.array_equal(found, noise(1))
    assert not np.array_equal(found, noise(2))


def test_readings_are_rounded_to_the_resolution():
    displacement, _ = play(Bench(specimen(), DT, None, Sensor(resolution=1e-4)), signals="measured")
    assert displacement == pytest.approx(np.round(COMMAND, 4))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: LagActuator(gain=0), "gain must be above zero"),
        (lambda: LagActuator(lag=-1), "lag must be zero or more"),
        (lambda: LagActuator(delay=20), "at most 1.0 s"),
        (lambda: ServoHydraulic(mass=np.nan), "mass must be a finite number"),
        (lambda: Sensor(noise=-1), "noise must be finite and not negative"),
        (lambda: Bench(specimen(), 1.0, ServoHydraulic(mass=0.01)), "shorten the step"),
    ],
)
def test_impossible_equipment_is_refused(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
