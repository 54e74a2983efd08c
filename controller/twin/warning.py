"""What a campaign's user should know about its twins."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..study import Study
from ..study.fields import references
from .updating import MOST_AUTOMATIC_CHANNELS, has_twin

POOR_FIT = 0.1


def twin_warnings(study: Study, twins: Mapping[str, Mapping[str, Any]], dry_run: bool) -> Iterator[str]:
    for name, specimen in study.specimens.items():
        twin = twins.get(name, {})
        if specimen.twin and not has_twin(specimen):
            yield f"'{name}' has no twin: state its laws, since it has over {MOST_AUTOMATIC_CHANNELS} channels."
        if "failure" in twin:
            yield f"The twin of '{name}' could not be fitted: {twin['failure']}."
        if dry_run and twin.get("own_family"):
            yield (
                f"The twin of '{name}' is of its emulator's own family, so this dry run proves nothing "
                "about how many tests a real specimen needs."
            )
        if dry_run and any(references(specimen.emulator)):
            # Its emulator is another specimen in every test, so misfits are no news.
            continue
        if twin.get("error", 0.0) > POOR_FIT:
            remedy = (
                "check the force's sign and zero" if twin["automatic"] else 'widen its priors, or use "auto"'
            )
            yield f"The twin of '{name}' misses the measured force by {twin['error']:.0%} of its peak; {remedy}."
        for each in twin.get("surprises", ()):
            yield (
                f"Test {each['test']} surprised the twin of '{name}': {each['reason']}. The specimen or its "
                "fixings may have changed; if so, withdraw the tests since then."
            )
