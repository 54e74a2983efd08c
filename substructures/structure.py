"""Linear structures as matrices, several at once, and their modal form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..emulators.compiling import Array
from .errors import InputError


@dataclass(frozen=True)
class Structure:
    """M a + C v + K u + ports' f = -load * ground acceleration. Lanes are the first axis.

    A port is a deformation whose force comes from outside: a nonlinear spring, or a specimen's channel.
    """

    mass: Array
    damping: Array
    stiffness: Array
    """Without what acts at the ports."""
    load: Array
    ports: Array
    """(ports, degrees of freedom), the same in every lane."""
    port_stiffness: Array
    """The initial stiffness that is assumed at the ports."""

    @property
    def assembled(self) -> Array:
        return self.stiffness + self.ports.T @ self.port_stiffness @ self.ports


@dataclass(frozen=True)
class Modes:
    """Modes of unit mass. Massless degrees of freedom follow the others statically."""

    squared_frequencies: Array
    shapes: Array
    """(lanes, degrees of freedom, modes)."""

    @property
    def frequencies(self) -> Array:
        """In rad/s."""
        return np.sqrt(self.squared_frequencies)

    def project(self, matrix: Array) -> Array:
        return self.shapes.mT @ matrix @ self.shapes


def massless(mass: Array) -> NDArray[np.bool_]:
    return np.asarray(~np.diagonal(mass, axis1=1, axis2=2).any(axis=0))


def natural_modes(mass: Array, stiffness: Array) -> Modes:
    light = massless(mass)
    basis = np.tile(np.eye(len(light))[:, ~light], (len(mass), 1, 1))
    rows = stiffness[:, light]
    try:
        basis[:, light] = -np.linalg.solve(rows[:, :, light], rows[:, :, ~light])
    except np.linalg.LinAlgError:
        raise InputError(
            "a degree of freedom has neither mass nor stiffness; remove it, or give it one"
        ) from None
    try:
        basis = basis @ np.linalg.inv(np.linalg.cholesky(mass[:, ~light][:, :, ~light])).mT
    except np.linalg.LinAlgError:
        raise InputError("the mass matrix is not positive definite; check its signs") from None
    squares, vectors = np.linalg.eigh(basis.mT @ stiffness @ basis)
    if np.any(squares[:, 0] < -1e-9 * squares[:, -1]):
        raise InputError("the structure has a negative stiffness, so it cannot stand; check the signs")
    return Modes(np.maximum(squares, 0.0), basis @ vectors)


def reduce(modes: Modes, keep: int, forces: Array) -> Modes:
    """The lowest modes, and the static shapes that the others take under `forces` (lanes, dofs, patterns).

    Without those a yielding specimen, whose force is local, would meet a structure that is too stiff.
    """
    rest, squares = modes.shapes[:, :, keep:], modes.squared_frequencies[:, keep:, None]
    if rest.shape[2] <= forces.shape[2]:
        return modes
    static, _ = np.linalg.qr(rest.mT @ forces / squares)
    static_squares, vectors = np.linalg.eigh(static.mT @ (squares * static))
    return Modes(
        np.concatenate([modes.squared_frequencies[:, :keep], static_squares], axis=1),
        np.concatenate([modes.shapes[:, :, :keep], rest @ static @ vectors], axis=2),
    )


def modal_damping(mass: Array, modes: Modes, ratios: Array) -> Array:
    """`ratios` is (lanes, some); the last one serves for all higher modes."""
    each = ratios[:, np.minimum(np.arange(modes.shapes.shape[2]), ratios.shape[1] - 1)]
    inertia = mass @ modes.shapes
    return inertia * (2 * each * modes.frequencies)[:, None, :] @ inertia.mT


def rayleigh_damping(mass: Array, stiffness: Array, ratio: Array, first: Array, second: Array) -> Array:
    """Damping that has `ratio` at two circular frequencies."""
    if np.any(first + second == 0):
        raise InputError("Rayleigh damping refers to modes without stiffness; name other modes")
    on_stiffness = (2 * ratio / (first + second))[:, None, None]
    return on_stiffness * ((first * second)[:, None, None] * mass + stiffness)
