"""The gaps that an editor shows: in the user's own change once its tests pass, and in an offer's lines."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from compileloop_lsp.builds.git import Head, committed, head_of
from compileloop_lsp.core.gaps import Gap
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, split_lines
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.events import Message, OfferChanged, ProblemsChanged
from compileloop_lsp.engine.gaps.dismissals import dismiss
from compileloop_lsp.engine.gaps.finder import ON_SAVE
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.engine.session import Session
from compileloop_lsp.verdict.gaps.changes import written_lines

OF_AN_OFFER = jobs.Job("gaps of an offer", yields_to=(jobs.TEST,))


class ShownGaps:
    def __init__(self, session: Session) -> None:
        self._session, self._project = session, session.project
        self._found: tuple[Gap, ...] = ()
        self._found_in = Snapshot({})
        self._refreshes = 0
        self._settled: tuple[str, Head] | None = None  # the text and the commit that need no other look
        self._committed: tuple[Head, Snapshot | None] | None = None
        self._looked_at: tuple[str, str] | None = None  # an offer, and its patch

    @property
    def shown(self) -> list[Gap]:
        """As they lie in the current text. One whose line has been edited since is gone."""
        return list(_followed(self._found, self._found_in, self._session.current)) if self._is_on else []

    def dismiss(self, gap_id: str) -> bool:
        """For good. False if no such gap is shown. Raises InfrastructureError if that cannot be stored."""
        if all(gap.id != gap_id for gap in self._found):
            return False
        dismiss(self._session.root, gap_id)
        self._show(tuple(gap for gap in self._found if gap.id != gap_id), self._found_in)
        return True

    def refresh(self) -> None:
        """After the tests' results or the settings have changed."""
        scheduler, disk = self._session.scheduler, self._session.disk
        if self._is_on and disk.files:
            self._refreshes += 1
            # The tests that run later may be just those that it waits for.
            scheduler.start(
                jobs.GAPS, partial(self._look_afresh, disk), about=disk.id, spare=[jobs.TEST_LATER]
            )
        else:
            scheduler.cancel(jobs.GAPS)
            self._settled = None
            self._show((), disk)

    def offer_changed(self, offer: Offer) -> None:
        """Only once it can be accepted, so that this delays nothing."""
        key = offer.id, offer.solution.patch.id
        if self._looked_at and self._looked_at[0] == offer.id and (key != self._looked_at or offer.closed):
            self._session.scheduler.cancel(OF_AN_OFFER)
            self._looked_at, offer.gaps = None, None
        is_wanted = self._project.settings.test_gaps and not offer.request.upgrade  # that is for another JDK
        if is_wanted and offer.can_accept and key != self._looked_at:
            self._looked_at = key
            self._session.scheduler.start(OF_AN_OFFER, partial(self._look_at_offer, offer))

    @property
    def _is_on(self) -> bool:
        return self._project.settings.test_gaps and self._session.works_unasked

    async def _look_afresh(self, disk: Snapshot) -> None:
        """A result that comes during a look starts no other, and may be the one that it lacked."""
        seen = self._refreshes
        await self._look(disk)
        if seen != self._refreshes:  # only once, since a look's own runs count too
            await self._look(disk)

    async def _look(self, disk: Snapshot) -> None:
        head, before = await asyncio.to_thread(self._start_of_the_change, disk)
        if self._settled == (disk.id, head):
            return
        changed = await asyncio.to_thread(written_lines, before, disk, self._project.layout)
        gaps = await self._project.gaps.find(disk, changed, ON_SAVE)
        self._settled = (disk.id, head) if gaps.has_looked and self._project.layout.modules else None
        self._show(gaps.found, disk)
        for note in gaps.notes if gaps.has_looked else ():
            self._session.emit(Message(f"Test gaps: {note}", "log"))

    async def _look_at_offer(self, offer: Offer) -> None:
        base = offer.solution.base
        patched = offer.solution.patch.apply(base)
        offer.gaps = await self._project.gaps.beside_a_verdict(
            base, patched, self._project.layout, lambda event: None
        )
        self._session.emit(OfferChanged(offer))

    def _start_of_the_change(self, disk: Snapshot) -> tuple[Head, Snapshot]:
        """The last commit, or without Git the project as it was opened."""
        root = self._session.root
        head = head_of(root)
        if not self._committed or self._committed[0] != head:
            self._committed = head, committed(root, disk, self._project.layout.source_suffix)
        return head, self._committed[1] or self._project.tests.opened

    def _show(self, gaps: tuple[Gap, ...], snapshot: Snapshot) -> None:
        has_changed = bool(gaps or self._found)
        self._found, self._found_in = gaps, snapshot
        if has_changed:
            self._session.emit(ProblemsChanged())


def _followed(gaps: tuple[Gap, ...], before: Snapshot, now: Snapshot) -> Iterator[Gap]:
    for gap in (gap for gap in gaps if gap.path in now.files):
        if now.files[gap.path] == before.files[gap.path]:
            yield gap
            continue
        ranges = changed_ranges(*(split_lines(each.text(gap.path)) for each in (before, now)))
        if not any(old.start <= gap.line < old.stop for old, _ in ranges):
            line = gap.line + next(
                (new.stop - old.stop for old, new in ranges[::-1] if old.stop <= gap.line), 0
            )
            shift = now.lines(gap.path).span(line).start - before.lines(gap.path).span(gap.line).start
            yield replace(gap, line=line, span=Span(gap.span.start + shift, gap.span.end + shift))
