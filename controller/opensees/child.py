"""Calls a study's script, in a process and a folder of its own.

Another interpreter may run it, so it imports nothing of hybridlab, and works on Python 3.9.
"""

import faulthandler
import json
import os
import runpy
import select
import signal
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

PYTHON_VARIABLE = "HYBRIDLAB_OPENSEES_PYTHON"


class Test:
    """What `run` is given. Every number is in the model's own units."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.parameters: dict[str, float] = job["parameters"]
        self.ports: dict[str, int] = job["ports"]
        self.dt: float = job["dt"]
        self.steps: int = job["steps"]
        self._ground, self._amplitude = job["ground"], job["amplitude"]
        self.ignored = "ground" if self._ground else "amplitude" if self._amplitude != 1 else ""

    @property
    def ground(self) -> list[float]:
        """The ground's acceleration at each step, from time 0 on."""
        if not self._ground:
            raise LookupError("the study has no [motion]")
        self.ignored = ""
        return self._ground

    @property
    def amplitude(self) -> float:
        """The factor for a motion of the script's own, below 1 in a shakedown. `ground` holds it already."""
        if not self._ground:
            self.ignored = ""
        return self._amplitude


def _call(script: str, test: Test) -> dict[str, list[float]]:
    libraries = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]
    sys.argv, sys.path = [script], [str(Path(script).resolve().parent), str(Path.cwd()), *libraries]
    run = runpy.run_path(script).get("run")
    if not callable(run):
        sys.exit("it has no function run(test)")
    returned = run(test) or {}
    if opensees := sys.modules.get("openseespy.opensees"):
        # Only this makes its recorders finish their files.
        opensees.wipe()
    if test.ignored:
        sys.exit(f"it never used test.{test.ignored}, so it did not shake the model as the study asks")
    if not isinstance(returned, Mapping):
        sys.exit(f"run(test) must return a dict of responses by name, not {type(returned).__name__}")
    return {str(name): _numbers(name, value) for name, value in returned.items()}


def _numbers(name: str, value: Any) -> list[float]:
    is_series = getattr(value, "ndim", hasattr(value, "__iter__"))
    if not isinstance(value, (Mapping, str, bytes)):
        with suppress(TypeError, ValueError):
            return [float(each) for each in (value if is_series else [value])]
    sys.exit(f"run(test) returned '{name}' as {value!r:.40}, which is no number or list of numbers")


def _prepare_to_die() -> None:
    """Say where the script was when it crashes or is ended, and do not outlive the controller."""
    # The C stack would push the script's line out of the output's end, which is all that is reported.
    faulthandler.enable(all_threads=False, **({"c_stack": False} if sys.version_info >= (3, 14) else {}))
    if sys.platform != "win32":
        faulthandler.register(signal.SIGTERM, all_threads=False, chain=True)
    if sys.platform == "linux":
        import fcntl

        # The system kills our whole group when the controller's pipe closes, even while OpenSees spins. Our
        # parent's death would not do: it may be a shell script around the interpreter.
        pipe, closing = os.dup(0), select.poll()
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
        closing.register(pipe, select.POLLHUP)
        if closing.poll(0):
            sys.exit("the controller has gone")
    # A script that asks for input gets none.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _lacks_opensees(error: BaseException) -> bool:
    if "openseespy" in sys.modules:
        return "openseespy.opensees" not in sys.modules and isinstance(error, (ImportError, RuntimeError))
    return isinstance(error, ModuleNotFoundError) and error.name == "openseespy"


def _main(job_file: str, result_file: str) -> int:
    _prepare_to_die()
    job = json.loads(Path(job_file).read_bytes())
    try:
        Path(result_file).write_text(json.dumps(_call(job["script"], Test(job))))
    except SystemExit as leaving:
        print(leaving.code if isinstance(leaving.code, str) else "it called exit()", file=sys.stderr)
    except BaseException as error:
        traceback.print_exc()
        if _lacks_opensees(error):
            remedy = f"install it there, or set {PYTHON_VARIABLE} to a Python that has it (on Windows, 3.12)"
            print(f"{sys.executable} cannot load OpenSeesPy; {remedy}", file=sys.stderr)
    else:
        return 0
    return 1


if __name__ == "__main__":
    # At an orderly exit OpenSees would write to its elements again, and may hang or crash.
    os._exit(_main(*sys.argv[1:]))
