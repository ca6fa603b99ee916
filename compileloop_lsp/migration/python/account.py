"""What the user is told of a port: before it, after each stage, and at its end."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from compileloop_lsp.core.calls import Recording, Replay
from compileloop_lsp.core.port import Fault, Findings, Ported
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.migration.python.plan import Part, PortPlan

_MOST_NAMED = 5
_MOST_FAULTS = 200


def notes_on(plan: PortPlan) -> Iterator[str]:
    for library in plan.libraries:
        if not library.counterpart:
            yield (
                f"{library.java} has no known counterpart in Python. "
                f"The port must do without it in {_classes(library.users)}."
            )
        elif library.requirement:
            yield f"{library.java} becomes {library.requirement}, which the port's Python must have installed."
    if plan.untested:
        yield f"No Java test leads to {_classes(plan.untested)}, so nothing will prove that part of the port."


def aim_of(part: Part, plan: PortPlan) -> str:
    files = [*dict.fromkeys(each.file for each in plan.classes if each.source in part.sources)]
    files += [*(plan.test_files[path] for path in part.helpers), *dict.fromkeys(t.file for t in part.twins)]
    return f"Write {listed(files, _MOST_NAMED)}."


def score(found: Findings, ported: Ported) -> str:
    replay = found.replay
    others = sum(each.on_new_inputs for each in replay.disagreements)
    but = f", and on other arguments it differs in {plural(others, 'call')}" if others else ""
    return (
        f"{found.twins} of {plural(len(ported.twins), 'Java test')} and "
        f"{replay.agreeing} of {plural(replay.agreeing + replay.differing, 'replayed call')} agree{but}"
    )


def unproven(plan: PortPlan, faults: Sequence[Fault], not_run: Sequence[str]) -> Iterator[str]:
    yield from (fault.text for fault in faults[:_MOST_FAULTS])
    if len(faults) > _MOST_FAULTS:
        yield f"And {len(faults) - _MOST_FAULTS} more."
    if not_run:
        yield f"These Java tests do not run, so they have no twin: {listed(not_run, 20)}."
    if plan.untested:
        yield f"No Java test leads to {_classes(plan.untested, 20)}."


def not_replayed(plan: PortPlan, recording: Recording, replay: Replay) -> Iterator[str]:
    yield from recording.gaps
    for reason, count in replay.not_compared.items():
        yield f"{plural(count, 'call')} could not be compared: {reason.rstrip('.')}."
    called = {subject.rpartition(".")[0].partition("$")[0] for subject in replay.agreed}
    with_code = (each for each in plan.classes if each.methods and each.source not in plan.untested)
    if others := {each.source: None for each in with_code if each.java.partition("$")[0] not in called}:
        yield f"No replayed call enters {_classes(list(others), 20)}, which only other classes and the tests show."


def _classes(paths: Sequence[str], most: int = _MOST_NAMED) -> str:
    return listed([PurePosixPath(path).stem for path in paths], most)
