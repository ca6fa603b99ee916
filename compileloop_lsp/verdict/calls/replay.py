"""Replays a whole recording, and counts."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from compileloop_lsp.core.calls import Call, Disagreement, History, Recording, Replay, RunningPort, Unseen
from compileloop_lsp.core.port import PortedClass
from compileloop_lsp.verdict.calls.player import Outcome, Player
from compileloop_lsp.verdict.calls.script import Border
from compileloop_lsp.verdict.calls.wording import simple_name

_MOST_ENDS = 2  # each may have cost the time limit


async def replay(recording: Recording, classes: Sequence[PortedClass], port: RunningPort) -> Replay:
    """Every call that enters `classes` from the tests or from another class. They need no class but each other."""
    border, tally, ends = Border(recording, classes), _Tally(), 0
    for history in recording.histories:
        player = Player(border, port, partial(tally.note, history), is_varied=history.is_varied)
        player.has_ended = ends >= _MOST_ENDS
        if not player.has_ended:
            await player.start()
        for test, events in history.tests:
            tally.test = test
            await player.play(border.actions(events))
            for each in (event for event in events if isinstance(event, Unseen) and not history.is_varied):
                tally.not_compared[each.reason] += each.calls
        ends += player.has_ended
    return tally.replay()


class _Tally:
    def __init__(self) -> None:
        self.test = ""
        self.not_compared = Counter[str]()
        self._agreed, self._agreed_on_new_inputs = Counter[str](), 0
        self._disagreements: dict[str, Disagreement] = {}

    def note(self, history: History, call: Call, outcome: Outcome, words: str) -> None:
        subject, is_own = f"{call.member.owner}.{call.member.name}", not history.is_varied
        if outcome is Outcome.AGREES:
            self._agreed[subject] += is_own
            self._agreed_on_new_inputs += not is_own
        elif outcome is Outcome.NOT_COMPARED:
            self.not_compared[words] += is_own
        else:
            test = ".".join(filter(None, (simple_name(history.suite), self.test)))
            text = f"{words} (in {test}{'' if is_own else ', with other arguments'})."
            _, text, calls, others = self._disagreements.get(subject, (subject, text, 0, 0))
            self._disagreements[subject] = Disagreement(subject, text, calls + is_own, others + (not is_own))

    def replay(self) -> Replay:
        reasons = dict((+self.not_compared).most_common())
        return Replay(
            dict(+self._agreed), tuple(self._disagreements.values()), reasons, self._agreed_on_new_inputs
        )
