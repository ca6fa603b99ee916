"""A person's waits, through the language server."""

import asyncio
import time
from contextlib import suppress

from tests.benchmarks.waits.edits import with_twin
from tests.support.lsp import until

LOOKING_SECONDS = 6  # at a squiggle, before the click on a prepared repair
RED_SECONDS = 12  # an edit that no test has noticed by then is left out
OFFER_SECONDS = 60


async def within(seconds, condition):
    with suppress(TimeoutError):
        return await asyncio.wait_for(until(condition), seconds)
    return None


class Person:
    def __init__(self, editor, times):
        self.editor, self.times = editor, times

    def tests(self, *states):
        return [test for test in self.editor.tests.values() if test.state in states]

    def errors(self, path):
        return [found for found in self.editor.diagnostics.get(path, ()) if found.severity == 1]

    async def opens_the_project(self):
        """Until the first build is through, and the worker has run the tests too."""
        statuses, calm_since = self.editor.statuses, time.monotonic()
        while time.monotonic() - calm_since < 6:
            await asyncio.sleep(0.1)
            if not self.tests("passed") or self.tests("running") or statuses[-1].state != "idle":
                calm_since = time.monotonic()

    async def slips(self, edit):
        """The test that turned red, if one did."""
        editor = self.editor
        editor.save(edit.path, edit.with_bug())
        await asyncio.sleep(0.3)
        await within(RED_SECONDS, lambda: self.tests("failed") or not self.tests("outdated", "running"))
        red = next((test for test in self.tests("failed") if test.failures[0].location), None)
        if red:
            await self._click(editor.path(red.failures[0].location.uri), edit, "slip")
        await self._starts_over(edit.path, edit.text)
        return red

    async def mistypes(self, edit, *, waits_for_the_build):
        await self._types_a_typo(edit)
        started = time.perf_counter()
        if await self._click(edit.path, edit, "typo") and waits_for_the_build:
            offer = await until(lambda: self.editor.offers[-1].state != "checked" and self.editor.offers[-1])
            name = "verified in a leaf" if edit.is_in_a_leaf else "verified"
            self.times[name].append(time.perf_counter() - started if offer.verdict == "verified" else None)
        await self._starts_over(edit.path, edit.text)

    async def mistypes_and_then_writes_a_test(self, edit, model):
        """The background build is the one that verifies the accepted repair."""
        editor = self.editor
        await self._types_a_typo(edit)
        await asyncio.sleep(LOOKING_SECONDS)
        if await self._click(edit.path, edit, "prepared typo"):
            await editor.run("compileloop.accept")
            editor.save(edit.path, editor.text(edit.path))
            await asyncio.sleep(2)
            if editor.statuses[-1].state in ("repairing", "building") and model.uri:
                await self._writes_a_test(editor.path(model.uri), model.name)
        await self._starts_over(edit.path, edit.text)

    async def _writes_a_test(self, path, like):
        editor = self.editor
        text, name = with_twin(before := editor.text(path), like)
        editor.type(path, text)
        await asyncio.sleep(0.3)  # from the last key to the save
        started = time.perf_counter()
        editor.save(path, text)
        has_passed = await within(OFFER_SECONDS, lambda: editor.states.get(name) == "passed")
        self.times["new test"].append(time.perf_counter() - started if has_passed else None)
        editor.save(path, before)

    async def _types_a_typo(self, edit):
        self.editor.type(edit.path, edit.with_typo())
        await within(RED_SECONDS, lambda: self.errors(edit.path))

    async def _click(self, path, edit, name):
        """Whether an offer can be accepted. A click that brings none counts as None."""
        editor = self.editor
        if not await within(1, lambda: self.errors(path)):
            return False
        editor.offers.clear()
        editor.messages.clear()
        started = time.perf_counter()
        await editor.click(path, index=editor.diagnostics[path].index(self.errors(path)[0]))
        await within(OFFER_SECONDS, lambda: self._acceptable() or self._has_given_up())
        offer = self._acceptable()
        self.times[name].append(time.perf_counter() - started if offer else None)
        if not offer:
            states = [f"{each.state}: {each.evidence}" for each in editor.offers]
            waited = f"{time.perf_counter() - started:.0f} s"
            print(
                f"No offer ({name}) after {waited}:",
                editor.statuses[-1].message,
                states,
                editor.messages,
                flush=True,
            )
        if offer and not all(edit.is_restored(file.after) for file in offer.files):
            print(f"Not the committed code ({name}):", offer.title, offer.diff, sep="\n")
        return bool(offer)

    def _has_given_up(self):
        return self.editor.messages and self.editor.statuses[-1].state != "repairing"

    def _acceptable(self):
        sure = (offer for offer in self.editor.offers if not offer.guess and not offer.skeleton)
        return next((offer for offer in sure if offer.canAccept), None)

    async def _starts_over(self, path, text):
        editor = self.editor
        if editor.statuses[-1].state in ("repairing", "offer"):
            await editor.run("compileloop.cancel")
        if editor.statuses[-1].offer:
            await editor.run("compileloop.reject")
        editor.save(path, text)
        await asyncio.sleep(0.5)
        await within(OFFER_SECONDS, lambda: not self.errors(path) and not self.tests("failed"))
        await within(RED_SECONDS, lambda: not self.tests("running"))
