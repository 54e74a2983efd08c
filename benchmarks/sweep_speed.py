"""`sweep` beside OpenSeesPy's `analyze(n, dt)` on one core, and the step of a large linear model."""

import os
import tempfile
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import openseespy.opensees as ops
from threadpoolctl import threadpool_limits

from benchmarks.support.figures import print_section
from hybridlab.controller.simulation import Stepper, sweep
from hybridlab.controller.study import Study, study_from_json
from hybridlab.controller.study.assembly import assemble
from hybridlab.controller.study.timeline import ground_motion

MOTION = {"synthetic": {"arias": 1.8, "duration": 14, "t_mid": 9, "frequency": 2.5, "seed": 11}}
BOUC_WEN = {"law": "bouc-wen", "k": 5e5, "alpha": 0.1, "beta": 550, "gamma": 100, "n": 1.5}
BILINEAR = {"law": "bilinear", "k": 2e7, "yield_force": 6e4, "alpha": 0.05}
RAYLEIGH = {"kind": "rayleigh", "ratio": 0.05}
INTEGRATORS = [("CentralDifference",), ("NewmarkExplicit", 0.5), ("Newmark", 0.5, 0.25)]
SYSTEMS = ["FullGeneral", "BandGeneral", "ProfileSPD"]


def uniform(low: float, high: float) -> dict:
    return {"distribution": "uniform", "low": low, "high": high}


def shaken(structure: dict, specimens: list[tuple[list[int], dict]], parameters: dict, roof: int) -> Study:
    return study_from_json(
        {
            "structure": {"damping": RAYLEIGH} | structure,
            "specimens": {
                f"part {index}": {"between": between, "stiffness": law["k"], "emulator": law}
                for index, (between, law) in enumerate(specimens)
            },
            "motion": MOTION,
            "integration": {"dt": 0.001},
            "parameters": parameters,
            "responses": {"sway": {"peak": "displacement", "of": roof}},
        }
    )


def two_masses() -> Study:
    springs = [{"between": [0, 1], "stiffness": "$k1"}, {"between": [0, 2], "stiffness": "$k2"}]
    parameters = {"k1": uniform(2e5, 6e5), "k2": uniform(5e5, 15e5)}
    return shaken({"masses": [8e3, 9e3], "springs": springs}, [([1, 2], BOUC_WEN)], parameters, 1)


def building(storeys: int, damped_on: str = "assembled") -> Study:
    structure = {"building": {"storeys": storeys, "mass": "$mass", "stiffness": "$storey"}}
    structure["damping"] = RAYLEIGH | {"on": damped_on}
    parameters = {"mass": uniform(1.5e4, 2.5e4), "storey": uniform(2e6 * storeys, 4e6 * storeys)}
    return shaken(structure, [([at - 1, at], BILINEAR) for at in (1, 4, 7)], parameters, storeys)


def define(study: Study, point: dict[str, float]) -> None:
    assembly = assemble(study, point)
    masses = np.diag(assembly.structure.mass[0])
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    for node, mass in enumerate(masses, 1):
        ops.node(node, 0.0, "-mass", mass)
    if study.structure.building:
        parts = [((at, at + 1), ("Elastic", point["storey"])) for at in range(len(masses))]
        material = ("Steel01", BILINEAR["yield_force"], BILINEAR["k"], BILINEAR["alpha"])
    else:
        parts = [((0, 1), ("Elastic", point["k1"])), ((0, 2), ("Elastic", point["k2"]))]
        material = (
            "BoucWen",
            *(BOUC_WEN[key] for key in ("alpha", "k", "n", "gamma", "beta")),
            1.0,
            0.0,
            0.0,
            0.0,
        )
    parts += [(specimen.between, material) for specimen in study.specimens.values()]
    for tag, (between, (name, *numbers)) in enumerate(parts, 1):
        ops.uniaxialMaterial(name, tag, *numbers)
        ops.element("zeroLength", tag, *between, "-mat", tag, "-dir", 1, "-doRayleigh", 1)
    first, second = assembly.modes.frequencies[0, :2]
    ops.rayleigh(0.1 * first * second / (first + second), 0.0, 0.1 / (first + second), 0.0)
    ops.timeSeries("Path", 1, "-dt", study.dt, "-values", *ground_motion(study, point)[0][:, 0])
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)


def opensees(study: Study, integrator: tuple, system: str) -> tuple[float, float]:
    """The seconds that `analyze` takes, and the peak."""
    define(study, study.medians)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system(system)
    ops.algorithm("Linear", "-factorOnce")
    ops.integrator(*integrator)
    ops.analysis("Transient")
    with tempfile.TemporaryDirectory() as folder:
        envelope, node = Path(folder, "envelope"), study.responses["sway"].of
        ops.recorder("EnvelopeNode", "-file", str(envelope), "-node", node, "-dof", 1, "disp")
        began = perf_counter()
        ops.analyze(study.steps - 1, study.dt)
        seconds = perf_counter() - began
        ops.wipe()
        return seconds, float(np.loadtxt(envelope)[2])


def seconds_per_test(study: Study, points: int) -> float:
    table, times = study.inputs.draw(points, 1), []
    for _ in range(3):
        began = perf_counter()
        sweep(study, table, workers=1)
        times.append(perf_counter() - began)
    return min(times) / points


def compare(name: str, study: Study, counts: tuple[int, ...]) -> list[list[str]]:
    ours = sweep(study, study.medians)["sway"][0]
    trials = {way: opensees(study, *way) for way in product(INTEGRATORS, SYSTEMS)}
    best = min((way for way in trials if abs(trials[way][1] / ours - 1) < 0.005), key=trials.__getitem__)
    peer = min(trials[best][0], *(opensees(study, *best)[0] for _ in range(2)))
    times = {count: seconds_per_test(study, count) for count in counts}
    return [
        [
            name,
            f"{count:,}",
            f"{1e3 * own:.2f}",
            f"{1e3 * peer:.0f} ({best[0][0]}, {best[1]})",
            f"{peer / own:.0f}",
        ]
        for count, own in times.items()
    ]


def large_step() -> np.ndarray:
    study = building(500, damped_on="numerical")
    stepper, times = Stepper(study, study.medians), []
    for _ in range(5000):
        began = perf_counter()
        stepper.advance()
        times.append(perf_counter() - began)
    return 1e6 * np.percentile(times, [50, 99])


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        rows = compare("Two masses, Bouc-Wen", two_masses(), (1, 64, 1024))
        rows += compare("Ten storeys, three bilinear specimens", building(10), (1, 64, 256))
        median, slow = large_step()
    print_section(
        "Emulated tests",
        f"The same model and 1 ms step on one core, {two_masses().steps:,} steps for the two masses. `sweep` is "
        "timed whole, assembly included. OpenSeesPy is timed in `analyze(n, dt)` alone, factorising once, with "
        "the fastest of nine integrators and solvers whose peak agrees within 0.5%. The target is a ratio of 100.",
        ["Model", "Points", "`sweep`, ms a test", "OpenSeesPy, ms a test", "Ratio"],
        rows,
    )
    print(
        f"\nA live step of a linear model with 500 degrees of freedom, all its modes kept and coupled by damping, "
        f"takes {median:.0f} us at "
        f"the median and {slow:.0f} us at p99. The target is 488 us, half of a 1024 Hz step."
    )


if __name__ == "__main__":
    main()
