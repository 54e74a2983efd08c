"""A study's script as a child process, which can crash or hang without taking us along."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...emulators.compiling import Array
from ...substructures.files.text import DATA_LIMIT, read_bytes
from ..processes import start_child, tree_killer
from ..study import Study
from ..study.opensees import OpenSeesSpec
from ..study.timeline import ground_motion
from .child import PYTHON_VARIABLE
from .errors import ModelFailed
from .outputs import read_outputs

_CHILD = Path(__file__).with_name("child.py")
_LAST_WORDS = 1400
_DYING_TIME = 2.0
_OUR_FRAME = re.compile(
    rf'^  File "(?:{re.escape(str(_CHILD))}|<frozen runpy>)".*\n(?:    .*\n)*', re.MULTILINE
)


class Script:
    """Runs on the study's own copy of its files, so that it can depend on nothing that a campaign does not keep."""

    def __init__(
        self,
        study: Study,
        spec: OpenSeesSpec,
        parameters: Mapping[str, float],
        amplitude: float,
        ports: Sequence[int],
    ) -> None:
        if not spec.runnable:
            raise ModelFailed(f"{spec.script} is a stored copy, which is never run; name the study file")
        self.name = spec.script
        python, environment = _interpreter()
        job = _job(study, spec, parameters, amplitude)
        job["ports"] = dict(zip(study.specimens, ports, strict=True))
        self._scratch = tempfile.TemporaryDirectory(prefix="hybridlab-opensees-", ignore_cleanup_errors=True)
        job_file, self._result, self._output, folder = (
            Path(self._scratch.name, name) for name in ("job", "result", "output", "model")
        )
        self._folder, self._sources = folder, spec.sources
        job_file.write_text(json.dumps(job))
        for name, text in spec.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        with self._output.open("wb") as output:
            self._process = start_child(
                [python, "-u", "-B", "-X", "utf8", _CHILD, job_file, self._result],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._kill = tree_killer(self._process)

    def has_ended(self, patience: float = 0.0) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        return self._process.returncode is not None

    def require_success(self) -> None:
        if status := self._process.returncode:
            how = "failed" if status == 1 else f"crashed (exit status {status})"
            raise ModelFailed(f"{self.name} {how}{self.last_words()}")

    def returned(self) -> dict[str, Array]:
        """In the model's units."""
        if not self._result.exists():
            raise ModelFailed(f"{self.name} left without returning{self.last_words()}")
        table = json.loads(read_bytes(self._result, "script's result", DATA_LIMIT))
        return {name: np.array(values, dtype=float) for name, values in table.items()}

    def interrupt(self) -> None:
        """End it in the way that makes it say where it was."""
        self._process.terminate()
        self.has_ended(_DYING_TIME)

    def last_words(self) -> str:
        """The end of its output, to put after a sentence."""
        with self._output.open("rb") as output:
            output.seek(max(self._output.stat().st_size - 4 * _LAST_WORDS, 0))
            text = output.read(4 * _LAST_WORDS).decode(errors="replace").replace("\r\n", "\n")
        text = re.sub(r"\nExtension modules: .*", "", _OUR_FRAME.sub("", text))
        text = re.sub(r"\n\s*\n", "\n", text).strip()[-_LAST_WORDS:]
        return f". Its output ends:\n{text}" if text else ""

    def close(self) -> dict[str, bytes]:
        """Gives the files that it wrote, by name."""
        self._kill()
        with self._process, self._scratch:
            return read_outputs(self._folder, self._sources)


def _interpreter() -> tuple[str, dict[str, str]]:
    """The Python that runs scripts, and its environment. It belongs to the machine, so no study names it."""
    environment = dict(os.environ)
    # Windows's `set` keeps the quotes around a value.
    if not (named := environment.get(PYTHON_VARIABLE, "").strip(' "')):
        return sys.executable, environment
    # As text, since a Path would drop the "./" that keeps a name from being looked up.
    if not (found := shutil.which(os.path.expanduser(named))):  # noqa: PTH111
        raise ModelFailed(
            f"{PYTHON_VARIABLE} is {named}, which is no program; give a Python interpreter's path"
        )
    # Ours would give it another version's standard library.
    environment.pop("PYTHONHOME", None)
    return str(Path(found).absolute()), environment


def _job(study: Study, spec: OpenSeesSpec, parameters: Mapping[str, float], amplitude: float) -> dict:
    ground = []
    if study.motion.given:
        shaking, intensity = ground_motion(study, parameters)
        ground = (shaking[:, 0] * intensity[0] * amplitude / spec.units.size("m/s^2")).tolist()
    withheld = study.emulator_only_parameters
    return {
        "script": spec.script,
        "parameters": {
            name: float(parameters[name]) / spec.units.size(each.unit)
            for name, each in study.parameters.items()
            if name not in withheld
        },
        "dt": study.dt,
        "steps": study.steps - 1,
        "ground": ground,
        "amplitude": 1.0 if ground else amplitude,
    }
