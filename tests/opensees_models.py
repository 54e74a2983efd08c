"""OpenSeesPy scripts with their studies, and a lab controller that speaks OpenFresco's generic protocol."""

import contextlib
import socket
import struct
import textwrap
import threading
from pathlib import Path

import numpy as np

from tests.studies import SHAKING, write

EXAMPLES = Path(__file__).parents[1] / "examples" / "opensees"
BRACE = {"law": "bilinear", "k": "500 kN/m", "yield_force": "5 kN", "alpha": 0.1}
LIMITS = {"stroke": "200 mm", "velocity": "20 m/s", "force": "100 kN"}

_OSCILLATOR = """\
import openseespy.opensees as ops

def run(test):
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(1, 0.0, "-mass", test.parameters.get("mass", 0.008))
{before}
    ops.element("genericClient", 1, "-node", 1, "-dof", 1, "-server", test.ports["brace"])
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("FullGeneral")
    ops.test("NormDispIncr", 1e-9, 50)
{preload}
    ops.timeSeries("Path", 1, "-dt", test.dt, "-values", *{ground})
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.algorithm({algorithm!r})
    ops.integrator(*{integrator!r})
    ops.analysis("Transient")
    sway = [0.0]
    for step in range({steps}):
{during}
        ops.analyze(1, {dt})
        sway.append(ops.nodeDisp(1, 1))
{after}
    return {{"sway": sway}}
"""


def oscillator(folder, changes=None, **parts):
    """A study of one mass on the specimen, in kN and mm. `parts` are lines to put into its script."""
    usual = {"ground": "test.ground", "steps": "test.steps", "dt": "test.dt", "algorithm": "Linear"}
    usual["integrator"] = ("NewmarkExplicit", 0.5)
    for place, depth in {"before": 4, "preload": 4, "during": 8, "after": 4}.items():
        parts[place] = textwrap.indent(textwrap.dedent(parts.get(place, "")), " " * depth)
    (folder / "model.py").write_text(_OSCILLATOR.format(**usual | parts))
    return write(folder / "study.toml", oscillator_table() | (changes or {}))


def oscillator_table(**opensees):
    return {
        "opensees": {"script": "model.py", "units": {"length": "mm", "force": "kN"}} | opensees,
        "specimens": {
            "brace": {"between": [0, 1], "stiffness": "500 kN/m", "emulator": BRACE, "twin": False}
        },
        "motion": {"acceleration": SHAKING[:150].tolist(), "dt": 0.01, "free_vibration": 0.1},
        "integration": {"dt": "10 ms"},
        "responses": {"sway": {"returned": "displacement"}, "stroke": {"peak": "deformation", "of": "brace"}},
    }


class Controller:
    """Springs that go to their targets at once, but for the share `lag`. Written from the protocol alone."""

    def __init__(self, stiffness, position=0.0, lag=0.0):
        self.stiffness, self.position, self.lag = stiffness, position, lag
        self.header, self.commands, self.targets = None, [], []
        self.answers = threading.Event()
        self.answers.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.answers.set()
        if self.header is None:
            socket.create_connection(("127.0.0.1", self.port)).close()
        self._thread.join(30)
        self._listener.close()

    def rig(self, folder, **changes):
        brace = {"driver": "openfresco", "port": self.port, "units": {"length": "mm", "force": "kN"}}
        brace |= {"limits": LIMITS, "after_test": "reuse", "period": "1 ms", "probe": False} | changes
        return write(folder / "rig.toml", {"specimens": {"brace": brace}, "ramp": {"speed": "10 m/s"}})

    def hang_up(self):
        self._link.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        self._link = self._listener.accept()[0]
        with self._link as link, link.makefile("rb") as stream, contextlib.suppress(OSError, struct.error):
            self.header = struct.unpack("<11i", stream.read(44))
            channels, size = self.header[0], self.header[10]
            self.position = np.full(channels, self.position)
            while 99 not in self.commands[-1:]:
                command, *values = struct.unpack(f"<{size}d", stream.read(8 * size))
                self.commands.append(command)
                if command == 3:
                    self.targets.append(target := np.array(values[:channels]))
                    self.position = target + self.lag * (self.position - target)
                elif command == 6:
                    self.answers.wait()
                    others = [7.0] * sum(self.header[6:8])
                    reply = [*self.position, *others, *(self.stiffness * self.position)]
                    link.sendall(struct.pack(f"<{size}d", *reply, *[9.0] * (size - len(reply))))
