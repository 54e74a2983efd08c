"""The built-in laws: their parameters, and the table rows that those become."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compiling import Array
from . import kernels as slot

type Number = float | Array
"""One value, or one for each lane."""


@dataclass(frozen=True)
class Row:
    kind: int
    slots: dict[int, Number]
    stiffness: Number = 0.0
    """The initial tangent."""
    stiffest: Number = 0.0
    """The largest tangent, which bounds the stable step."""
    damping: Number = 0.0


@dataclass(frozen=True)
class Law:
    """A built-in law with its parameters in SI. `along` weights the specimen's channels, if it has several."""

    name: str
    parameters: Mapping[str, Any]
    along: Sequence[float] | None = None

    def direction(self, channels: int) -> Array:
        if self.along is None and channels == 1:
            return np.ones(1)
        if self.along is None or len(self.along) != channels:
            raise ValueError(f"each law needs `along`, with one weight for each of the {channels} channels")
        return np.array(self.along, dtype=float)

    def lanes(self, which: Any) -> Law:
        """The same law in some of its lanes."""

        def cut(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [cut(each) for each in value]
            return value[which] if np.ndim(value) else value

        return replace(self, parameters={key: cut(value) for key, value in self.parameters.items()})

    def rows(self) -> list[Row]:
        if self.name not in LAWS:
            raise ValueError(f"there is no law '{self.name}'; choose from {', '.join(LAWS)}")
        return LAWS[self.name](**self.parameters)


class ImpossibleLaw(ValueError):
    """`possible` marks the lanes that are not at fault."""

    def __init__(self, message: str, possible: Any = False) -> None:
        super().__init__(message)
        self.possible = possible


def _require(holds: Any, message: str) -> None:
    if not np.asarray(holds).all():
        raise ImpossibleLaw(message, holds)


def _positive(**values: Number) -> None:
    for name, value in values.items():
        _require(np.greater(value, 0), f"{name} must be above zero")


def _not_negative(**values: Number) -> None:
    for name, value in values.items():
        _require(np.greater_equal(value, 0), f"{name} must not be negative")


def _fraction(**values: Number) -> None:
    for name, value in values.items():
        _require(np.greater_equal(value, 0) & np.less_equal(value, 1), f"{name} must lie between 0 and 1")


def _yield_point(k: Number, force: Number | None, displacement: Number | None) -> Number:
    if force is not None and displacement is None:
        _positive(yield_force=force)
        return force / k
    if displacement is not None and force is None:
        _positive(yield_displacement=displacement)
        return displacement
    raise ValueError("give one of yield_force and yield_displacement")


def elastic(k: Number) -> list[Row]:
    _not_negative(k=k)
    return [Row(slot.ELASTIC, {slot.K: k}, stiffness=k, stiffest=k)]


def damper(c: Number, exponent: Number = 1.0) -> list[Row]:
    _not_negative(c=c)
    _positive(exponent=exponent)
    return [Row(slot.DAMPER, {slot.C: c, slot.EXPONENT: exponent}, damping=c)]


def bilinear(
    k: Number,
    alpha: Number = 0.0,
    yield_force: Number | None = None,
    yield_displacement: Number | None = None,
    gap: Number = 0.0,
    asymmetry: Number = 0.0,
    hardening: Number = 0.0,
) -> list[Row]:
    """The slider has free play `gap` to either side, and is stronger forwards by the share `asymmetry`.

    Its strength is multiplied by the largest ductility so far to the power `hardening`.
    """
    _positive(k=k)
    _fraction(alpha=alpha)
    _not_negative(gap=gap)
    _require(np.less(np.abs(asymmetry), 1), "asymmetry must lie between -1 and 1")
    _require(np.less(np.abs(hardening), 1), "hardening must lie between -1 and 1")
    slots = {slot.K: k, slot.ALPHA: alpha, slot.YIELD: _yield_point(k, yield_force, yield_displacement)}
    slots |= {slot.GAP: gap, slot.ASYMMETRY: asymmetry, slot.HARDENING: hardening}
    kind = slot.HARDENING_BILINEAR if np.any(hardening) else slot.BILINEAR
    return [Row(kind, slots, stiffness=k, stiffest=k)]


def iwan(stiffnesses: Sequence[Number], yield_displacements: Sequence[Number], k: Number = 0.0) -> list[Row]:
    """Elastic-plastic sliders in parallel with a spring `k`."""
    _require(len(stiffnesses) == len(yield_displacements), "give one yield displacement for each stiffness")
    sliders = zip(stiffnesses, yield_displacements, strict=True)
    return elastic(k) + [row for each, slip in sliders for row in bilinear(each, yield_displacement=slip)]


def sc_vd(
    k1: Number,
    k2: Number,
    preload: Number,
    unloading: Number = 1 / 3,
    gap: Number = 0.0,
    c: Number = 0.0,
    exponent: Number = 1.0,
) -> list[Row]:
    """Preloaded ring springs in parallel with a fluid damper."""
    _positive(k1=k1)
    _not_negative(k2=k2, preload=preload, gap=gap)
    _fraction(unloading=unloading)
    _require(np.less_equal(k2, k1), "k2 must not exceed k1")
    slots = {slot.K: k1, slot.K2: k2, slot.PRELOAD: preload, slot.UNLOADING: unloading, slot.GAP: gap}
    return [Row(slot.RING, slots, stiffness=k1, stiffest=k1), *damper(c, exponent)]


def peak_oriented(
    k: Number,
    alpha: Number = 0.0,
    yield_force: Number | None = None,
    yield_displacement: Number | None = None,
    unloading: Number = 0.0,
    pinching: Number = 0.0,
    pinching_level: Number = 0.5,
    delta_nu: Number = 0.0,
) -> list[Row]:
    """Reloads towards its largest excursion so far, as cracked concrete, masonry and timber do."""
    _fraction(unloading=unloading, pinching=pinching, pinching_level=pinching_level)
    _require(np.less(pinching_level, 1), "pinching_level must be below 1")
    _not_negative(delta_nu=delta_nu)
    slots = bilinear(k, alpha, yield_force, yield_displacement)[0].slots | {
        slot.UNLOADING: unloading,
        slot.PINCH: pinching,
        slot.PINCH_LEVEL: pinching_level,
        slot.DELTA_NU: delta_nu,
    }
    return [Row(slot.PEAK_ORIENTED, slots, stiffness=k, stiffest=k)]


def bouc_wen(
    k: Number,
    alpha: Number = 0.0,
    n: Number = 1.0,
    beta: Number | None = None,
    gamma: Number | None = None,
    yield_force: Number | None = None,
    yield_displacement: Number | None = None,
    shape: Number | None = None,
    a: Number = 1.0,
    delta_a: Number = 0.0,
    delta_nu: Number = 0.0,
    delta_eta: Number = 0.0,
    pinching: Number = 0.0,
    pinching_rate: Number = 0.0,
    pinching_level: Number = 0.0,
    pinching_width: Number | None = None,
    pinching_widening: Number = 0.0,
    pinching_floor: Number = 0.5,
) -> list[Row]:
    """Give `beta` and `gamma`, or a yield point and `shape` = beta / (beta + gamma)."""
    _positive(k=k, n=n, a=a, pinching_floor=pinching_floor)
    _fraction(alpha=alpha, pinching=pinching, pinching_level=pinching_level)
    _not_negative(delta_a=delta_a, delta_nu=delta_nu, delta_eta=delta_eta)
    _not_negative(pinching_rate=pinching_rate, pinching_widening=pinching_widening)
    _require(
        np.equal(pinching, 0) | np.greater(pinching_rate, 0), "pinching needs a pinching_rate above zero"
    )
    yield_given = yield_force is not None or yield_displacement is not None
    if beta is not None and gamma is not None and shape is None and not yield_given:
        _require(np.greater_equal(beta, 0), "beta must not be negative, or the force grows without bound")
        _require(np.greater(beta + gamma, 0), "beta + gamma must be above zero, or the law never yields")
        yield_point, shape = (beta + gamma) ** (-1 / n), beta / (beta + gamma)
    elif beta is None and gamma is None and yield_given:
        yield_point, shape = _yield_point(k, yield_force, yield_displacement), 0.5 if shape is None else shape
        _not_negative(shape=shape)
    else:
        raise ValueError("give beta and gamma, or else yield_force or yield_displacement (and shape)")
    width = 0.2 * yield_point if pinching_width is None else pinching_width
    _positive(pinching_width=width)
    slots = {
        slot.K: k,
        slot.ALPHA: alpha,
        slot.YIELD: yield_point,
        slot.SHAPE: shape,
        slot.N: n,
        slot.A: a,
        slot.DELTA_A: delta_a,
        slot.DELTA_NU: delta_nu,
        slot.DELTA_ETA: delta_eta,
        slot.PINCH: pinching,
        slot.PINCH_RATE: pinching_rate,
        slot.PINCH_LEVEL: pinching_level,
        slot.PINCH_WIDTH: width,
        slot.PINCH_WIDENING: pinching_widening,
        slot.PINCH_FLOOR: pinching_floor,
    }
    degrades = any(np.any(rate) for rate in (delta_a, delta_nu, delta_eta, pinching))
    return [
        Row(
            slot.DEGRADING_BOUC_WEN if degrades else slot.BOUC_WEN,
            slots,
            stiffness=k * (alpha + (1 - alpha) * a),
            stiffest=k * (alpha + (1 - alpha) * a * np.maximum(1.0, 2 * shape)),
        )
    ]


LAWS: dict[str, Callable[..., list[Row]]] = {
    "bouc-wen": bouc_wen,
    "sc-vd": sc_vd,
    "bilinear": bilinear,
    "iwan": iwan,
    "peak-oriented": peak_oriented,
    "damper": damper,
    "elastic": elastic,
}
