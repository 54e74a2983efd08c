"""Turns a study's structure into matrices, for several tests at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import block_diag

from ...emulators.compiling import Array
from ...emulators.laws import Law, LawSet
from ...substructures import structure as linear
from ...substructures.errors import InputError
from .fields import BELOW_ONE, Point, Value, check_sign, resolve
from .structure import Damping, Matrix, Spring, StructureSpec

if TYPE_CHECKING:
    from .study import Study


@dataclass(frozen=True)
class Assembly:
    """The ports of its structure are the nonlinear springs, then the specimens' channels."""

    structure: linear.Structure
    modes: linear.Modes
    influence: Array
    spring_laws: list[tuple[slice, Law]]
    """Each law with the port that it acts on."""
    springs: int


def node_weights(weights: dict[int, float], nodes: int) -> Array:
    """The row that takes this weighted sum of displacements. The ground's is zero."""
    row = np.zeros(nodes + 1)
    row[list(weights)] = list(weights.values())
    return row[1:]


def law_set(placed: Sequence[tuple[slice, Law]], ports: int, lanes: int) -> LawSet:
    """Laws that each act on some of the ports, as one table."""
    laws = []
    for place, law in placed:
        along = np.zeros(ports)
        along[place] = law.direction(place.stop - place.start)
        laws.append(replace(law, along=along.tolist()))
    return LawSet(laws, ports, lanes)


def check_signs(study: Study, point: Point) -> None:
    for key, use in study.uses:
        try:
            check_sign(point[use.name], use.sign)
        except ValueError as error:
            raise InputError(f"'{use.name}' stands for {key}, which {error}") from None


def assemble(study: Study, point: Point, lanes: int = 1) -> Assembly:
    spec, nodes = study.structure, study.structure.nodes
    check_signs(study, point)
    nonlinear = [spring for spring in spec.springs if spring.law]
    laws = [
        (slice(port, port + 1), law.at(point)) for port, spring in enumerate(nonlinear) for law in spring.law
    ]
    channels = [weights for specimen in study.specimens.values() for weights in specimen.weights]
    rows = [_stretch(spring.between, nodes) for spring in nonlinear]
    rows += [node_weights(each, nodes) for each in channels]
    ports, count = np.reshape(rows, (-1, nodes)), len(nonlinear)
    port_stiffness = np.zeros((lanes, len(ports), len(ports)))
    port_stiffness[:, :count, :count] = law_set(laws, count, lanes).stiffness
    if study.specimens:
        port_stiffness[:, count:, count:] = block_diag(
            *(each.stiffness_matrix for each in study.specimens.values())
        )

    mass, damping, stiffness = _matrices(spec, point, lanes)
    _require_mass(mass, ports, spec.springs)
    _require_ties(damping, stiffness, ports)
    influence = np.ones(nodes) if spec.influence is None else np.array(spec.influence)
    load = mass @ influence if spec.load is None else np.tile(spec.load, (lanes, 1))
    structure = linear.Structure(mass, damping, stiffness, load, ports, port_stiffness)
    reference = structure.assembled
    modes = reference_modes = linear.natural_modes(mass, reference)
    if spec.damping and spec.damping.on == "numerical":
        reference = stiffness + ports[:count].T @ port_stiffness[:, :count, :count] @ ports[:count]
        reference_modes = linear.natural_modes(mass, reference)
    if spec.damping:
        damping += _proportional_damping(spec.damping, point, mass, reference, reference_modes)
    if spec.modes:
        patterns = np.concatenate(
            [np.broadcast_to(ports.T, (lanes, *ports.T.shape)), load[:, :, None]], axis=2
        )
        modes = linear.reduce(modes, spec.modes, patterns)
    return Assembly(structure, modes, influence, laws, count)


def _stretch(between: tuple[int, int], nodes: int) -> Array:
    return node_weights({between[0]: -1.0, between[1]: 1.0}, nodes)


def _matrices(spec: StructureSpec, point: Point, lanes: int) -> tuple[Array, Array, Array]:
    # Row and column 0 are the ground's, and are dropped at the end.
    mass, damping, stiffness = np.zeros((3, lanes, spec.nodes + 1, spec.nodes + 1))

    def link(matrix: Array, between: tuple[int, int], value: Value) -> None:
        a, b = between
        matrix[:, [a, b, a, b], [a, b, b, a]] += np.multiply.outer(resolve(value, point), [1, 1, -1, -1])

    def add(matrix: Array, terms: Sequence[Matrix]) -> Array:
        scaled: Any = (np.multiply.outer(resolve(term.scale, point), term.values) for term in terms)
        return matrix[:, 1:, 1:] + sum(scaled)

    building = spec.building
    floors = building.each(building.mass) if building else []
    for node, value in [*enumerate(spec.masses, 1), *enumerate(floors, 1)]:
        mass[:, node, node] += resolve(value, point)
    for below, value in enumerate(building.each(building.stiffness) if building else ()):
        link(stiffness, (below, below + 1), value)
    for spring in spec.springs:
        link(stiffness, spring.between, spring.stiffness)
        link(damping, spring.between, spring.damping)
    return add(mass, spec.mass), add(damping, spec.damping_matrix), add(stiffness, spec.stiffness)


def _require_mass(mass: Array, ports: Array, springs: Sequence[Spring]) -> None:
    """Condensation is static, so it cannot follow a force that depends on history or rate."""
    light = linear.massless(mass)
    if light.all():
        raise InputError("structure: no node has any mass")
    loaded = np.abs(ports).sum(axis=0) > 0
    loaded[[node - 1 for spring in springs if spring.damping != 0 for node in spring.between if node]] = True
    for node in np.flatnonzero(light & loaded):
        raise InputError(f"structure: node {node + 1} carries a specimen, law or dashpot, so it needs a mass")


def _require_ties(damping: Array, stiffness: Array, ports: Array) -> None:
    dashpots, springs = (np.diagonal(matrix, axis1=1, axis2=2) for matrix in (damping, stiffness))
    for node in np.flatnonzero((dashpots < 0).any(axis=0)):
        raise InputError(f"structure.damping_matrix: node {node + 1} has negative damping; check the signs")
    for node in np.flatnonzero(~(dashpots.any(axis=0) | springs.any(axis=0) | ports.any(axis=0))):
        raise InputError(
            f"structure: nothing holds node {node + 1}; give it a spring, a stiffness or a specimen"
        )


def _proportional_damping(
    spec: Damping, point: Point, mass: Array, stiffness: Array, modes: linear.Modes
) -> Array:
    ratios = np.stack([np.broadcast_to(ratio, len(mass)) for ratio in resolve(spec.ratio, point)], axis=1)
    if ratios.max() >= 1:
        raise InputError(f"structure.damping.ratio: reaches {ratios.max():g}, but {BELOW_ONE}")
    if spec.kind == "modal":
        return linear.modal_damping(mass, modes, ratios)
    count = modes.frequencies.shape[1]
    first, second = spec.modes or (1, min(2, count))
    if max(first, second) > count:
        raise InputError(f"structure.damping.modes: the structure has only {count} modes")
    return linear.rayleigh_damping(
        mass, stiffness, ratios[:, 0], modes.frequencies[:, first - 1], modes.frequencies[:, second - 1]
    )
