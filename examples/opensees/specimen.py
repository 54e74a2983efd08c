"""A Steel02 brace behind an `adapter` element, for `adapter.rig.toml`. Units: kN, mm.

OpenSees listens on every network interface here, and takes commands from anyone: run it behind a firewall.
"""

import sys

import openseespy.opensees as ops

ops.model("basic", "-ndm", 1, "-ndf", 1)
ops.node(1, 0.0)
ops.node(2, 0.0)
ops.fix(1, 1)
ops.uniaxialMaterial("Steel02", 1, 120.0, 12.0, 0.05, 18, 0.925, 0.15)
ops.element("zeroLength", 1, 1, 2, "-mat", 1, "-dir", 1)
ops.element(
    "adapter", 2, "-node", 2, "-dof", 1, "-stif", 1e8, int(sys.argv[1]) if len(sys.argv) > 1 else 44000
)
ops.constraints("Plain")
ops.numberer("Plain")
ops.system("FullGeneral")
ops.test("NormDispIncr", 1e-10, 50)
ops.algorithm("Newton")
ops.integrator("LoadControl", 1.0)
ops.analysis("Static")
# Each command is one step. OpenSees exits in here when hybridlab disconnects.
ops.analyze(2_000_000_000)
