"""A two-storey steel frame whose ground-storey brace is the specimen. Units: kN, m, s."""

import openseespy.opensees as ops

BAY, STOREY = 6.0, 3.5
ROOF, FLOOR = 5, 3


def build_frame(mass: float, yield_stress: float) -> None:
    """Nodes 1 and 2 are the feet, 3 and 4 the floor, and 5 and 6 the roof. `mass` is that of one level."""
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    for node in range(1, 7):
        level, side = divmod(node - 1, 2)
        ops.node(node, side * BAY, level * STOREY)
        if level:
            # An explicit integrator needs some mass at every degree of freedom.
            ops.mass(node, mass / 2, mass / 2, mass / 20)
        else:
            ops.fix(node, 1, 1, 1)
    ops.uniaxialMaterial("Steel02", 1, yield_stress, 200e6, 0.02, 18, 0.925, 0.15)
    ops.section("WFSection2d", 1, 1, 0.26, 0.010, 0.25, 0.016, 4, 1)
    ops.beamIntegration("Legendre", 1, 1, 3)
    ops.geomTransf("PDelta", 1)
    for node in range(1, 5):
        ops.element("dispBeamColumn", node, node, node + 2, 1, 1)
    for left in (FLOOR, ROOF):
        ops.element("elasticBeamColumn", 2 + left, left, left + 1, 0.01, 200e6, 4e-4, 1)


def shake(
    ground: list[float],
    dt: float,
    steps: int,
    algorithm: str = "Linear",
    integrator: tuple = ("KRAlphaExplicit", 0.5),
) -> list[float]:
    """The roof's displacement at each step, for as long as the analysis succeeds."""
    ops.timeSeries("Path", 1, "-dt", dt, "-values", *ground)
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.rayleigh(0.4, 0.0, 0.0, 0.0)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("FullGeneral")
    ops.test("NormDispIncr", 1e-12, 50)
    ops.algorithm(algorithm)
    ops.integrator(*integrator)
    ops.analysis("Transient")
    roof = [0.0]
    while len(roof) <= steps and ops.analyze(1, dt) == 0:
        roof.append(ops.nodeDisp(ROOF, 1))
    return roof


def add_brace(port: int) -> None:
    ops.element("genericClient", 10, "-node", 1, FLOOR, "-dof", 1, "-dof", 1, "-server", port, "-noRayleigh")


def run(test) -> dict:  # noqa: ANN001
    """hybridlab calls this once for each test."""
    build_frame(test.parameters["mass"], test.parameters["yield_stress"])
    add_brace(test.ports["brace"])
    return {"roof": shake(test.ground, test.dt, test.steps)}
