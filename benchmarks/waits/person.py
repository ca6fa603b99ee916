"""A person's waits, through the language server."""

import asyncio
import time
from contextlib import suppress

import psutil

from benchmarks.waits.edits import with_twin
from tests.support.lsp import until

LOOKING_SECONDS = 6  # at a squiggle, before the click on a prepared repair
PAUSE_SECONDS = 2  # in typing, by the end of which the server has begun to prepare one
RED_SECONDS = 12  # an edit that no test has noticed by then is left out
OFFER_SECONDS = 30
OPENING_SECONDS = 600
_GLANCE_SECONDS = 0.25
_IDLE_SHARE = 0.15  # of a core


async def within(seconds, condition):
    with suppress(TimeoutError):
        return await asyncio.wait_for(until(condition), seconds)
    return None


async def until_it_stays(is_so, seconds, *, at_most):
    began = since = time.monotonic()
    while (now := time.monotonic()) - since < seconds and now - began < at_most:
        await asyncio.sleep(_GLANCE_SECONDS)
        since = since if is_so() else time.monotonic()


class Person:
    def __init__(self, editor, times):
        self.editor, self.times = editor, times
        self._server = psutil.Process(editor.client._server.pid)
        self._worked = 0.0
        self._failing = set()  # whatever the edit

    def tests(self, *states):
        return [test for test in self.editor.tests.values() if test.state in states]

    def broken_tests(self):
        return [test for test in self.tests("failed") if test.id not in self._failing]

    def errors(self, path):
        return [found for found in self.editor.diagnostics.get(path, ()) if found.severity == 1]

    async def opens_the_project(self):
        """Until the first build is through, and the worker has run the tests too."""

        def is_open():
            is_idle = self._has_rested() and not self.tests("running")
            return is_idle and self.tests("passed") and self.editor.statuses[-1].state == "idle"

        await until_it_stays(is_open, 6, at_most=OPENING_SECONDS)
        self.times.note(opened=self.editor.statuses[-1].message, said=self.editor.messages)
        assert self.tests("passed"), "no test has passed"

    async def checks_the_project(self):
        """A module's tests are spared only once the real build has run them."""
        self.editor.messages.clear()
        await self.editor.run("compileloop.check")
        await within(OPENING_SECONDS, lambda: self.editor.messages)
        await self.opens_the_project()

    async def breaks(self, edit):
        """The test that turned red, if one did."""
        editor = self.editor
        self._failing = {test.id for test in self.tests("failed")}
        editor.save(edit.path, edit.with_bug())
        tested = asyncio.create_task(
            until_it_stays(lambda: not self.tests("running"), 1, at_most=RED_SECONDS)
        )
        await until(lambda: self.broken_tests() or tested.done())
        tested.cancel()
        return next((test for test in self.broken_tests() if test.failures[0].location), None)

    async def asks_about(self, red, edit):
        place = red.failures[0].location
        await self._click(self.editor.path(place.uri), edit, "slip", line=place.range.start.line)

    async def mistypes(self, edit, *, waits_for_the_build):
        await self._types_a_typo(edit)
        started = time.perf_counter()
        if await self._click(edit.path, edit, "typo") and waits_for_the_build:
            offers = self.editor.offers
            await within(OPENING_SECONDS, lambda: offers[-1].state != "checked" or self._has_given_up())
            seconds = time.perf_counter() - started if offers[-1].verdict == "verified" else None
            self.times.add("verified in a leaf" if edit.is_in_a_leaf else "verified", seconds, self._told())
        await self.starts_over(edit)

    async def mistypes_and_then_writes_a_test(self, edit, model):
        """The background build is the one that verifies the accepted repair."""
        editor = self.editor
        await self._types_a_typo(edit)
        await asyncio.sleep(PAUSE_SECONDS)
        # To look on at a server that rests would change nothing.
        await until_it_stays(self._has_rested, 2 * _GLANCE_SECONDS, at_most=LOOKING_SECONDS - PAUSE_SECONDS)
        if await self._click(edit.path, edit, "prepared typo"):
            await editor.run("compileloop.accept")
            editor.save(edit.path, editor.text(edit.path))
            await asyncio.sleep(1)
            is_inherited = not model.uri or model.name not in editor.text(editor.path(model.uri))
            if editor.statuses[-1].state in ("repairing", "building") and not is_inherited:
                with self.times.part(f"a copy of {model.name}"):
                    await self._writes_a_test(editor.path(model.uri), model.name)
        await self.starts_over(edit)

    async def starts_over(self, edit):
        editor, path = self.editor, edit.path
        if editor.statuses[-1].state in ("repairing", "offer"):
            await editor.run("compileloop.cancel")
        if editor.statuses[-1].offer:
            await editor.run("compileloop.reject")
        editor.save(path, edit.text)
        await asyncio.sleep(0.5)
        await within(RED_SECONDS, lambda: not self.errors(path) and not self.broken_tests())
        await within(RED_SECONDS, lambda: not self.tests("running"))

    async def _writes_a_test(self, path, like):
        editor = self.editor
        text, name = with_twin(before := editor.text(path), like)
        editor.type(path, text)
        await asyncio.sleep(0.3)  # from the last key to the save
        started = time.perf_counter()
        editor.save(path, text)
        await within(OFFER_SECONDS, lambda: editor.states.get(name) in ("passed", "failed"))
        seconds, state = time.perf_counter() - started, editor.states.get(name)
        self.times.add("new test", seconds if state in ("passed", "failed") else None, f"{name} {state}")
        editor.save(path, before)

    async def _types_a_typo(self, edit):
        self.editor.type(edit.path, edit.with_typo())
        await within(RED_SECONDS, lambda: self.errors(edit.path))

    async def _click(self, path, edit, name, line=None):
        """On the error that is nearest to `line`. Returns whether an offer can be accepted."""
        editor = self.editor
        if not await within(2, lambda: self.errors(path)):
            self.times.add(name, None, f"no squiggle in {path}")
            return False
        error = min(self.errors(path), key=lambda error: abs(error.range.start.line - (line or 0)))
        editor.offers.clear()
        editor.messages.clear()
        started = time.perf_counter()
        with suppress(TimeoutError):
            async with asyncio.timeout(OFFER_SECONDS):
                await editor.click(path, index=editor.diagnostics[path].index(error))
                await until(lambda: self._acceptable() or self._has_given_up())
        offer = self._acceptable()
        self.times.add(name, time.perf_counter() - started if offer else None, self._told())
        if offer and not all(edit.is_restored(file.after) for file in offer.files):
            self.times.note(not_the_committed_code=offer.title, said=offer.diff)
        return bool(offer)

    def _told(self):
        offers = [f"{offer.state}: {offer.evidence}" for offer in self.editor.offers[-1:]]
        return " | ".join([self.editor.statuses[-1].message, *offers, *self.editor.messages])

    def _has_rested(self):
        """Since the last glance, with all its processes."""
        before, self._worked = self._worked, 0.0
        for process in (self._server, *self._server.children(recursive=True)):
            with suppress(psutil.Error):
                self._worked += sum(process.cpu_times()[:4])
        return abs(self._worked - before) < _IDLE_SHARE * _GLANCE_SECONDS

    def _has_given_up(self):
        return self.editor.messages and self.editor.statuses[-1].state != "repairing"

    def _acceptable(self):
        sure = (offer for offer in self.editor.offers if not offer.guess and not offer.skeleton)
        return next((offer for offer in sure if offer.canAccept), None)
