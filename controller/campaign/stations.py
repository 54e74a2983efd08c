"""From rig files to the stations that run a study's tests."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from ...substructures.errors import InputError
from ..loop import Console, LocalStation
from ..loop.numerical import SideFactory
from ..remote import emulated_sites, load_station, names_site, posting_states
from ..results import Station
from ..rig import Rig, load_rig
from ..store import Folder
from ..study import Study
from ..study.assembly import assemble, check_signs
from ..study.fields import Point
from ..study.stability import require_stable


class Lab:
    """One local rig, or remote sites. Construction reads and checks the files, and opens nothing."""

    def __init__(
        self,
        study: Study,
        rigs: Sequence[str | Path],
        *,
        arm: bool = False,
        sites: int = 0,
        side_factory: SideFactory | None = None,
    ) -> None:
        self._arm, self._emulated_sites, self._side_factory = arm, sites, side_factory
        self._sites, self._rig = [], None
        remote = len(rigs) > 1 or any(map(names_site, rigs))
        if (remote or sites) and (study.opensees or side_factory):
            raise InputError(
                "a site takes data only, and so no OpenSees model; reach its actuator with the mqtt driver"
            )
        if remote:
            for path in rigs:
                if not names_site(path):
                    raise InputError(
                        f"{path}: with several rigs, each must name a site; run `hybridlab site` beside it"
                    )
            self._sites = [load_station(path, study) for path in rigs]
        else:
            self._rig = load_rig(rigs[0], study) if rigs else Rig.emulated(study).match(study)
            study = study.with_emulators(self._rig.emulators_for(study))
        if sites and (self._rig is None or self._rig.physical):
            raise InputError("--sites is a dry run; give it an emulated rig, or none")
        self.study = study

    @property
    def physical(self) -> bool | None:
        """None for sites, which say so once they are reached."""
        return self._rig.physical if self._rig else None

    @property
    def live(self) -> bool:
        return self._rig is None or self._rig.live

    def require_possible(self, point: Point) -> None:
        try:
            check_signs(self.study, point)
            if not self.study.opensees:
                require_stable(self.study, point, assemble(self.study, point))
        except ValueError as error:
            raise InputError(f"at these parameters: {error}") from None

    @asynccontextmanager
    async def stations(self, folder: Folder | None, tests: int) -> AsyncIterator[Sequence[Station]]:
        """`tests` is how many runs one arming covers."""
        if self._emulated_sites:
            async with (
                emulated_sites(self.study, self._emulated_sites, self._rig) as sites,
                posting_states(sites, folder and folder.path),
            ):
                yield sites
        elif self._rig is None:
            async with posting_states(self._sites, folder and folder.path):
                yield self._sites
        else:
            station = LocalStation(
                self.study,
                self._rig,
                folder and folder.journals,
                Console(tests, self._arm),
                self._side_factory,
            )
            station.name, station.memory = station.name or "local", "this folder"
            yield [station]

    async def authorise(self, stations: Sequence[Station]) -> None:
        """A site's operator arms it, but whoever sends the work must mean it too."""
        physical = [station.name for station in stations if station.physical]
        if self._rig is not None or not physical or self._arm:
            return
        answer = await Console().ask(f"Send physical tests to {', '.join(physical)}? Type yes:")
        if (answer or "").lower() not in ("y", "yes"):
            raise InputError(
                f"tests at {', '.join(physical)} are physical; confirm at a terminal, or pass --arm"
            )
