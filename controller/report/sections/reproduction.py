"""What was studied, and what it takes to get the same campaign again."""

import hashlib
import json
import shlex
from collections.abc import Iterator
from typing import Any

from ...study import Study
from ...study.distributions import Distribution
from ...study.fields import Reference, resolve
from ..blocks import Block, Charts, Code, Heading, Section, Table, Text
from ..motion import describe_motion, motion_charts
from ..subject import Subject
from ..units import Unit, counted, percent
from ..wording import emulated_specimens, listed, single_tests
from .answer import meaning

_LONGEST_LIST = 24


def reproduction(subject: Subject) -> Section:
    study = subject.study
    blocks: list[Block] = [Table([], [*_model(subject), *_campaign(subject)], words=2)]
    if study.parameters:
        rows = [[name, _distribution(each, subject.units[name])] for name, each in study.parameters.items()]
        blocks.append(Table(["Parameter", "Prior"], rows, words=2))
    meanings = [[name, meaning(response)] for name, response in study.responses.items()]
    blocks.append(Table(["Response", "Meaning"], meanings, words=2))
    blocks += _motion(study)
    stored = subject.folder.ledger.document("study")
    blocks += [
        Heading("To run it again"),
        *_again(subject),
        Code(json.dumps(_abridged(stored), indent=1, ensure_ascii=False), folded_as="The study, in SI units"),
    ]
    return Section("study", "The study", blocks)


def _again(subject: Subject) -> Iterator[Block]:
    status, kept = subject.status, "The folder holds the whole study, with its record, and every history."
    errors = (test["quality"].get("rms_error", 0.0) for test in status["tests"])
    rig = ["--rig", "rig.toml"] if subject.folder.physical or any(error > 1e-9 for error in errors) else []
    if single_tests(status):
        points = (test["parameters"] for test in status["tests"][-_LONGEST_LIST:])
        settings = ([f"--set={name}={value:.10g}" for name, value in point.items()] for point in points)
        commands = (shlex.join(["hybridlab", "test", "study.toml", *rig, *each]) for each in settings)
        yield Code("\n".join(dict.fromkeys(commands)))
        yield Text(kept, quiet=True)
        return
    plan = ["--seed", str(status["seed"]), "--tests", str(status["planned"])]
    yield Code(shlex.join(["hybridlab", "run", "study.toml", *rig, "--out", "again", *plan]))
    yield Text(
        "Each test is chosen from the seed and the results before it, so the same results in the same order give "
        f"the same campaign. {kept}",
        quiet=True,
    )


def _model(subject: Subject) -> Iterator[list[str]]:
    study, step = subject.study, Unit.fitting("s", subject.study.dt).stated(subject.study.dt)
    if script := study.opensees:
        name = script.script or "started by hand"
        yield ["Structure", f"OpenSees model ({name}) in {script.units.length} and {script.units.force}"]
        yield ["Integration", f"The model's own, in steps of {step}"]
    else:
        yield ["Structure", f"{counted(study.structure.nodes, 'degree')} of freedom{_damping(study)}"]
        yield ["Integration", f"{study.integration.method}, {study.steps:,} steps of {step}"]
    for name, specimen in study.specimens.items():
        if specimen.between:
            facts = [f"between {'degrees of freedom' if script else 'nodes'} {listed(specimen.between)}"]
        else:
            facts = [counted(specimen.channels, "channel")]
        if subject.emulated and specimen.emulator and not subject.folder.physical:
            facts.append(f"emulated as {' + '.join(law.law for law in specimen.emulator)}")
        elif name in emulated_specimens(subject.status):
            facts.append("emulated")
        serials = (test["specimens"].get(name, {}).get("serial_number") for test in subject.status["tests"])
        if known := list(dict.fromkeys(filter(None, serials))):
            facts.append(f"serial number {listed(known)}")
        yield ["Specimen", f"{name}: {', '.join(facts)}"]


def _damping(study: Study) -> str:
    if (damping := study.structure.damping) is None:
        return ""
    ratios = (each.name if isinstance(each, Reference) else f"{100 * each:g}%" for each in damping.ratio)
    return f", {damping.kind.replace('ray', 'Ray')} damping of {listed(ratios)}"


def _campaign(subject: Subject) -> Iterator[list[str]]:
    settings, status = subject.study.campaign, subject.status
    if not single_tests(status):
        plan = [f"{settings.starters} Latin-hypercube tests, then {settings.sampler.upper()}"]
        plan += [f"{settings.validation} held out for validation"] * bool(settings.validation)
        plan += [f"target error {percent(settings.target_error)}"] if settings.target_error else []
        yield ["Plan", "; ".join([*plan, f"surrogate {settings.surrogate}", f"seed {status['seed']}"])]
    testing = (event for event in subject.folder.events if event.kind in ("started", "completed", "stopped"))
    if minutes := [event.time[:16].replace("T", " ") for event in testing]:
        span = " to ".join(dict.fromkeys([minutes[0], minutes[-1]]))
        yield ["Tested", f"{span} UTC"]
    yield ["Software", ", ".join(f"{name} {version}" for name, version in status["versions"].items())]
    yield ["Campaign", f"{status['id']}, stored in format {status['format']}"]


def _distribution(prior: Distribution, unit: Unit) -> str:
    stated = [
        f"{key.replace('_', ' ')} {(Unit() if key in ('cov', 'log_sd') else unit).stated(value)}"
        for key in ("mean", "median", "sd", "cov", "log_sd")
        if (value := getattr(prior, key)) is not None
    ]
    ends = [
        f"{word} {unit.stated(end)}"
        for word, end in (("from", prior.low), ("to", prior.high))
        if end is not None
    ]
    return ", ".join(filter(None, [prior.distribution, *stated, " ".join(ends)]))


def _motion(study: Study) -> Iterator[Block]:
    if not study.motion.given:
        return
    record, factor = study.motion.shape(study.medians)
    motion = record.scaled(factor * float(resolve(study.motion.intensity, study.medians)))
    varying = [use.name for key, use in study.uses if key.startswith("motion")]
    note = f" It is drawn at the median of {listed(dict.fromkeys(varying))}." if varying else ""
    yield Heading("Ground motion")
    yield Text(f"{motion.description.rstrip('.') or 'A record'}. {describe_motion(motion)}{note}")
    yield Charts(motion_charts(motion))


def _abridged(value: Any) -> Any:
    """Records, matrices and scripts by their size and checksum. Keys that were left out are dropped."""
    if isinstance(value, dict):
        return {key: _abridged(each) for key, each in value.items() if each not in (None, [], {})}
    if isinstance(value, list | str) and len(value) > (_LONGEST_LIST if isinstance(value, list) else 200):
        checksum = hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
        return f"({len(value):,} {'entries' if isinstance(value, list) else 'characters'}, SHA-256 {checksum}...)"
    return [_abridged(each) for each in value] if isinstance(value, list) else value
