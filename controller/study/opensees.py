"""An OpenSees model in the place of the structure."""

from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from ...substructures.files.text import MEGABYTE, read_text
from .fields import Interval, Misplaced, Section
from .loading import locate
from .model_units import ModelUnits
from .settings import Integration

if TYPE_CHECKING:
    from .study import Study

LARGEST_SOURCE = 8 * MEGABYTE


class OpenSeesSpec(Section):
    units: ModelUnits
    """The model's own, which the protocol does not carry."""
    script: str | None = None
    """An OpenSeesPy script with a function `run(test)`. Without one, `hybridlab opensees` serves any model."""
    files: Annotated[list[str], Field(max_length=100)] = Field(default_factory=list)
    """The other text files that the script imports or reads."""
    sources: dict[str, str] = Field(default_factory=dict)
    """The text of the script and those files, which a campaign keeps. Filled in when the study is read."""
    duration: Interval | None = None
    """How long the analysis lasts, if the model brings its own ground motion in place of `[motion]`."""
    timeout: Interval = 30.0
    """The silence during the analysis after which the model counts as hung."""
    start_timeout: Interval = 120.0
    """The same while the model is built, and after its last step."""
    _runnable: bool = PrivateAttr(False)

    @model_validator(mode="before")
    @classmethod
    def _is_welcome(cls, table: Any, info: ValidationInfo) -> Any:
        if (info.context or {}).get("data_only"):
            raise ValueError("this study must be data only, and may hold no OpenSees model")
        return table

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        if self.script is None:
            if self.files:
                raise Misplaced("files", "only a script has files; name it with `script`")
            return self
        if not self.script.lower().endswith(".py"):
            raise Misplaced(
                "script", "must be an OpenSeesPy file, *.py; serve a Tcl model with `hybridlab opensees`"
            )
        context, keys = info.context or {}, dict.fromkeys(self.files, "files") | {self.script: "script"}
        for name, key in keys.items():
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts or set(name) & set("\\:~"):
                raise Misplaced(key, f"'{name}' must lie in or below the study's folder, written with /")
        if "folder" in context:
            sources = {name: _source(key, name, info) for name, key in keys.items()}
        elif self.sources.keys() == keys.keys():
            sources = self.sources
        else:
            raise Misplaced("sources", "must hold the text of the script and of each of its files")
        read = self.model_copy(update={"sources": sources})
        read._runnable = "folder" in context or context.get("runs_scripts", False)
        return read

    @property
    def runnable(self) -> bool:
        """Only a script that the user has just named runs: one in a campaign's folder may be anyone's."""
        return self._runnable


def require_fit_for_opensees(study: Study, spec: OpenSeesSpec) -> None:
    """Refuses whatever the model would silently ignore."""
    if study.structure.nodes:
        raise ValueError("give one of [structure] and [opensees]")
    if not study.specimens:
        raise Misplaced("specimens", "name a specimen for each genericClient element of the model")
    if study.motion.given and not spec.script:
        raise Misplaced(
            "motion", "only a `script` can be given a motion; remove it, and state opensees.duration"
        )
    if study.motion.given == (spec.duration is not None):
        raise Misplaced("opensees.duration", "state it if, and only if, there is no [motion]")
    if spec.duration and spec.duration < study.dt:
        raise Misplaced("opensees.duration", "is shorter than one step of integration.dt")
    if study.integration != Integration(dt=study.dt):
        raise Misplaced("integration", "the OpenSees model picks its own integrator; state only dt")
    for name, response in study.responses.items():
        if not (response.returned or isinstance(response.of, str)):
            remedy = 'have the script return it, as { returned = "displacement" }, or name a specimen'
            raise Misplaced(f"responses.{name}", f"only the OpenSees model knows its nodes; {remedy}")
    for name, observation in study.observations.items():
        if observation.times:
            raise Misplaced(f"observations.{name}", "a study with [opensees] observes values, not histories")


def _source(key: str, name: str, info: ValidationInfo) -> str:
    try:
        path = locate(name, info)
        return read_text(path, "script's file", LARGEST_SOURCE) if path.stat().st_size else ""
    except ValueError as error:
        raise Misplaced(key, str(error)) from None
