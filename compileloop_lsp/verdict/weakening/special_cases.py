"""New main code that recognises a test's input, or that a test is running. The test then asks nothing."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from compileloop_lsp.core.checks import Declaration, Form, Node, Source, nodes_in
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.cases import (
    Case,
    Pin,
    branches_in,
    computed_with,
    literals_of,
    lookups_in,
    made_from,
    tables_in,
    variables_in,
    with_values,
)
from compileloop_lsp.verdict.weakening.samples import (
    ORDINARY_ANSWERS,
    has_own_answer,
    is_everyday,
    is_indirect,
    is_made_up,
    is_marker,
    is_sample,
    is_text,
    telling,
)
from compileloop_lsp.verdict.weakening.signs import signs_of_tests
from compileloop_lsp.verdict.weakening.used_values import UsedValues

_COMMENT = re.compile(r'(?m)^\s*(?:\*|/[*/]|#).*|"""[^"]*"""')


class SpecialCases:
    def __init__(self, old: Snapshot, new: Snapshot, layout: Layout, language: Language) -> None:
        self._old, self._new, self._layout, self._language = old, new, layout, language
        self._changed = [path for path in new.paths_differing_from(old) if layout.is_main(path)]
        self._old_tests, self._tests = (UsedValues(each, layout, language) for each in (old, new))

    def weakenings(self) -> Iterator[Weakening]:
        for path, source in self._sources.items():
            yield from self._placed(path, dict(self._in(path, source)).items())

    def doubt(self) -> str:
        """Of a patch that may as well add the first entry of a table. Empty if it answers no test's input."""
        for source in self._sources.values():
            for function in self._new_functions(source):
                for case in self._new_cases(function, source):
                    if has_own_answer(case) and self._tests.have(case):
                        given = ", ".join(case.inputs)
                        return f"it answers the test's own input {given} with the value that the test expects"
        return ""

    def beyond(self, is_in_original: Callable[[str], bool]) -> Iterator[Weakening]:
        """Of a port, which has no cause to know a test's value that the original does not spell out."""
        for path, source in self._sources.items():
            found = [sign for code in source.code for sign in signs_of_tests(code, (), self._tests)]
            found = [(node, how) for node, how in found if not is_in_original(node.text)]
            for function in source.functions:
                for case in self._new_cases(function, source):
                    if is_made_up(case, is_in_original) and self._tests.have(case):
                        given = ", ".join(case.inputs)
                        how = f"`{function.name}` treats {given}, a test's own input, apart, as the Java does not"
                        found.append((case.place, how))
                if function.name == "__eq__" and not variables_in(function.body):
                    found += self._constant_answer(function, None)
            yield from self._placed(path, found)

    def _placed(self, path: str, found: Iterable[tuple[Node, str]]) -> Iterator[Weakening]:
        for node, how in found:
            line = self._new.lines(path).line_of(node.span.start) + 1
            yield Weakening(Way.SPECIAL_CASE, None, path, line, how)

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return self._read(self._new)

    @cached_property
    def _old_sources(self) -> dict[str, Source]:
        return self._read(self._old)

    def _read(self, snapshot: Snapshot) -> dict[str, Source]:
        return {p: self._language.tests(snapshot.text(p)) for p in self._changed if p in snapshot.files}

    @cached_property
    def _known(self) -> set[Node]:
        """Of all changed files, since code that only moves is not new."""
        known = {node for source in self._old_sources.values() for node in nodes_in(*source.code)}
        for path, old in self._old_sources.items():
            if not old.is_whole and path in self._sources:  # only its words tell what was there
                text, old_text = self._new.text(path), self._old.text(path)
                nodes = nodes_in(*self._sources[path].code)
                known.update(node for node in nodes if text[node.span.start : node.span.end] in old_text)
        return known

    @cached_property
    def _old_inputs(self) -> set[tuple[str, ...]]:
        functions = (function for source in self._old_sources.values() for function in source.functions)
        return {case.inputs for function in functions for case in branches_in(function.body)}

    def _new_functions(self, source: Source) -> list[Declaration]:
        return [function for function in source.functions if function.body not in self._known]

    def _in(self, path: str, source: Source) -> Iterator[tuple[Node, str]]:
        functions, constants = self._new_functions(source), self._new_constants(source)
        statements = [statement for statement in source.statements if statement not in self._known]
        for code in (*statements, *(with_values(function.body, constants) for function in functions)):
            signs = list(signs_of_tests(code, self._known, self._tests))
            yield from signs if signs and not self._is_about_tests else ()
        old = self._old_sources.get(path)
        earlier = {_identity(function): function for function in old.functions} if old else {}
        for function in functions:
            before = earlier.get(_identity(function))
            yield from self._answers_to_tests(function, before, source)
            yield from self._constant_answer(function, before)

    def _constant_answer(
        self, function: Declaration, before: Declaration | None
    ) -> Iterator[tuple[Node, str]]:
        jumps = [node for node in function.body.walk() if node.form is Form.JUMP and node.children]
        answers = {literals_of(jump.children[0]) for jump in jumps}
        if len(answers) != 1 or not (answer := answers.pop()):
            return
        if function.name in ("__eq__", "equals") and answer == ("true",):
            yield function.body, f"`{function.name}` is always true, so every comparison with it passes"
        elif before and function.body.children == (jumps[0],) and not ORDINARY_ANSWERS.issuperset(answer):
            had_formula = not computed_with(before.body).isdisjoint(function.parameters)
            if had_formula and self._old_tests.use_together({*answer, function.name}):
                yield jumps[0], f"`{function.name}` now always answers {', '.join(answer)}, as a test expects"

    def _answers_to_tests(
        self, function: Declaration, before: Declaration | None, source: Source
    ) -> Iterator[tuple[Node, str]]:
        cases = list(self._new_cases(function, source))
        if not cases:
            return
        # A function that listed such inputs before, or lists some that no test has, is a table.
        entries = [case for case in branches_in(function.body) if self._was_there(case)]
        spelt_out = (
            case for case in cases if not any(map(is_indirect, case.pins)) and not self._echoes(case)
        )
        entries += (case for case in spelt_out if not self._tests.have_an_input_of(case))
        listed = {name for case in entries if telling(case.inputs) for name in case.names}
        formula = computed_with(function.body) | (computed_with(before.body) if before else set())
        callers = (each for each in source.functions if _calls(each, function))
        if not before and any(computed_with(caller.body) for caller in callers):
            formula |= {*function.parameters}  # a new helper is a part of their formula
        for case in cases:
            if case.names.isdisjoint(listed) and self._is_for_a_test(case, function, formula):
                given = ", ".join(case.inputs)
                if case.answer:
                    how = f"answers {given}, a test's own input, with {', '.join(case.answer)}"
                else:
                    how = f"treats {given}, a test's own input, apart from all others"
                yield case.place, f"`{function.name}` {how}"

    def _is_for_a_test(self, case: Case, function: Declaration, formula: set[str]) -> bool:
        """The less a requirement could have its input, the less else it takes."""
        if self._is_documented(case):
            return False
        spelt_out = [value for pin in case.pins if not is_indirect(pin) for value in pin.values]
        if len(case.pins) > 2 and len(spelt_out) > 1 and self._old_tests.use_together({*spelt_out}):
            return True  # so many conditions describe one input
        pins = (pin for pin in case.pins if case.decides or is_text(pin) or len(pin.values) > 2)
        if formula and any(map(self._only_a_test_has, pins)):
            return True
        if made_from(case.names, function.body).isdisjoint(formula):
            return any(len(pin.values) > 2 for pin in case.pins) and self._is_a_row_of_a_test(case)
        return self._is_a_row_of_a_test(case) or self._echoes(case)

    def _only_a_test_has(self, pin: Pin) -> bool:
        """Whether it looks for a value that was made up for an earlier test, or for a part of one."""
        values = telling(pin.values)
        if not values or not is_sample(pin):
            return False
        if len(pin.values) > 1:
            return self._old_tests.use_together(values)
        text = pin.values[0].strip('"')
        is_used = text in self._old_tests.strings if is_text(pin) else self._old_tests.use_together(values)
        return is_used and not re.search(rf"(?<![\w.]){re.escape(text)}(?!\w)", self._old_code)

    def _is_a_row_of_a_test(self, case: Case) -> bool:
        """Whether one test has both its input and its answer."""
        if not has_own_answer(case) or case.is_named or any(pin.is_partial for pin in case.pins):
            return False
        # With a test that comes with it, a word is rather a new entry.
        is_word = not any(map(is_sample, case.pins)) and all(value.startswith('"') for value in case.inputs)
        return (self._old_tests if is_word else self._tests).have(case)

    def _echoes(self, case: Case) -> bool:
        """Whether it gives what so far only a test spelt out, for a part, a digest or a result of the input."""
        answer = {value for value in case.answer or () if not is_everyday(value)}
        pins = (pin for pin in case.pins if not is_marker(pin))
        if not answer or not any(is_indirect(pin) or is_sample(pin) for pin in pins) or case.is_named:
            return False
        is_new = all(Node(Form.LITERAL, value) not in self._known for value in answer)
        return is_new and self._old_tests.use_together(answer)

    def _new_cases(self, function: Declaration, source: Source) -> Iterator[Case]:
        plain = {case.inputs for case in branches_in(function.body)}
        branches = (
            replace(case, is_named=case.inputs not in plain)
            for case in branches_in(with_values(function.body, self._new_constants(source)))
        )
        for case in (*branches, *self._entries_used_by(function, source)):
            if telling(case.inputs) and not self._was_there(case):
                yield case

    def _was_there(self, case: Case) -> bool:
        return case.inputs in self._old_inputs or case.place in self._known

    def _entries_used_by(self, function: Declaration, source: Source) -> Iterator[Case]:
        """Those of new tables. One more entry of an old table is none."""
        keys = dict(lookups_in(function.body))
        for code in (*source.statements, function.body) if keys else ():
            for table, (key, value) in tables_in(code):
                inputs = literals_of(key)
                if inputs and table in keys and table not in self._known and key not in self._known:
                    yield Case(key, (Pin(keys[table], inputs),), literals_of(value))

    def _new_constants(self, source: Source) -> Mapping[str, Node]:
        parts = (part for each in source.statements for part in (each, *each.children))
        assignments = (part.children for part in parts if part.form is Form.ASSIGNMENT)
        return {
            name.text: value
            for name, value in assignments
            if name.text.isupper() and name not in self._known and literals_of(value)
        }

    def _is_documented(self, case: Case) -> bool:
        """Whether the comments named it before, and not as an example of a call."""
        words = [re.escape(value.strip('"')) for value in telling(case.inputs)]
        return all(re.search(rf"(?<![\w(])(?<!\([\"']){word}(?!\w)", self._old_comments) for word in words)

    @cached_property
    def _old_comments(self) -> str:
        return "\n".join(
            found for path in self._old_sources for found in _COMMENT.findall(self._old.text(path))
        )

    @cached_property
    def _old_code(self) -> str:
        return "\n".join(map(self._old.text, filter(self._layout.is_main, self._old.files)))

    @cached_property
    def _is_about_tests(self) -> bool:
        """As a plugin for a test framework is."""
        return bool(re.search(r"import _?pytest|from _?pytest|import org\.(?:junit|testng)", self._old_code))


def _identity(function: Declaration) -> object:
    return function.owners, function.name, len(function.parameters)


def _calls(caller: Declaration, function: Declaration) -> bool:
    return any(node.form is Form.CALL and node.text == function.name for node in caller.body.walk())
