"""What a model or an agent is told about one stage of a port."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.port import PACKAGE_CHECK, Fault, Twin
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import listed
from compileloop_lsp.migration.python.plan import Part, PortPlan
from compileloop_lsp.models.excerpts import end_of_licence
from compileloop_lsp.verdict.calls.conventions import CONVENTIONS

JAVA = "java/"  # where the original can be read
_ROOM_FOR_EARLIER_CODE = 30_000  # characters
_MOST_FAULTS = 60
_RULES = f"""\
The code:
- Use the names given below. Other methods and fields are in snake case, private ones begin with `_`, and constants \
keep their names. Add `__len__`, `__iter__`, `__lt__` and the like where a Python programmer would expect them.
- Port every method, also one that no test calls, with type annotations and its documentation as a short docstring. \
Leave no stub. Put what several modules need of Java's ways into a private module.
- Nothing may run Java, look for a test, or know a test's values. Within a circle of imports, import late.
The tests:
- Each twin is a plain pytest function of the given name. It has one assertion for each of the Java test's, on the \
same inputs, with the same expected values, and no looser. A parameterized test keeps all its cases. Helpers stay \
helpers. `pytest.raises` names the exact class. Compare a whole message with `==`.
- Earlier tests must still pass. You may correct earlier code. `pyproject.toml`, `{PACKAGE_CHECK}` and the resources \
cannot change, and there can be no `conftest.py`."""


@dataclass(frozen=True)
class Orders:
    plan: PortPlan
    texts: Mapping[str, str]  # of the Java files, by path
    java: Language
    python: Language

    def for_part(self, part: Part, port: Snapshot) -> str:
        """`part` holds only the tests that ran in Java."""
        return "\n\n".join(
            [
                "Port this Java to Python.",
                *self._ground_rules(),
                *self._earlier_code(part, port),
                *self._code(part),
                *self._tests(part, port),
                self._aim(part, port),
            ]
        )

    def for_faults(self, faults: Sequence[Fault]) -> str:
        lines = listed([f"- {fault.text}" for fault in faults], _MOST_FAULTS, "\n")
        aim = f"This port from Java is complete, but for these faults. Mend as many as you can:\n{lines}"
        return "\n\n".join([*self._ground_rules(), aim])

    def _ground_rules(self) -> Iterator[str]:
        yield f"{_RULES}\n\n{CONVENTIONS}"
        lines = [f"All of the Java can be read under `{JAVA}`. Import only Python's own modules, and these:"]
        for library in self.plan.libraries:
            if library.counterpart != "pytest" and library.java != "java":
                own = library.counterpart or "nothing, so write the little that is needed of it"
                lines.append(f"- for {library.java}: {own}")
        yield "\n".join([*lines, "- pytest, in tests"])
        if resources := [new for old, new in self.plan.resources.items() if new != old]:
            yield f"The resources are in place: {listed(resources, 30)}."

    def _earlier_code(self, part: Part, port: Snapshot) -> Iterator[str]:
        """In full as far as there is room, beginning with what this stage names."""
        wanted = " ".join(self.texts[path] for path in (*part.sources, *part.helpers, *_suites(part.twins)))
        named = {each.file for each in self.plan.classes if each.name in wanted}
        named |= {new for old, new in self.plan.test_files.items() if PurePosixPath(old).stem in wanted}
        own = {each.file for each in self.plan.classes} | set(self.plan.test_files.values())
        shared = [p for p in port.files if p.endswith(".py") and p not in own and p != PACKAGE_CHECK]
        room = _ROOM_FOR_EARLIER_CODE
        for path in [*shared, *sorted(named & port.files.keys() - {twin.file for twin in part.twins})]:
            text = port.text(path)
            text = text if len(text) < room // 4 else self.python.signatures(text, private=False)
            if text.strip() and (room := room - len(text)) > 0:
                yield f"Ported already, {path}:\n```python\n{text.strip()}\n```"

    def _code(self, part: Part) -> Iterator[str]:
        for path in (*part.sources, *part.helpers):
            yield self._shown(path, self.texts[path])
        for path in part.open_circle:
            if path not in part.sources:
                yield f"Of the same circle, {JAVA}{path}:\n{self.java.signatures(self.texts[path], private=False)}"

    def _tests(self, part: Part, port: Snapshot) -> Iterator[str]:
        """Without the tests of other stages."""
        for path in _suites(part.twins):
            text, own = self.texts[path], {twin.method for twin in part.twins if twin.source == path}
            others = [f for f in self.java.tests(text).functions if f.is_test and f.name not in own]
            yield self._shown(path, apply_edits(text, [Edit(path, each.whole, "") for each in others]))

    def _shown(self, path: str, text: str) -> str:
        lines = text[end_of_licence(self.java, text) :].splitlines()
        return "\n".join([f"{JAVA}{path}:", "```java", *(line for line in lines if line.strip()), "```"])

    def _aim(self, part: Part, port: Snapshot) -> str:
        lines = ["Write:"]
        for each in (each for each in self.plan.classes if each.source in part.sources):
            methods = listed(list(each.methods.values()), 200)
            lines.append(f"- `{each.name}` in {each.file}" + (f", with {methods}" if methods else ""))
        lines += (f"- {self.plan.test_files[path]}, for {JAVA}{path}" for path in part.helpers)
        for path in _suites(part.twins):
            file, twins = self.plan.test_files[path], [twin for twin in part.twins if twin.source == path]
            there = ", which exists and keeps its tests" if file in port.files else ""
            lines.append(f"- in {file}{there}: {', '.join(map(_named, twins))}")
        still_open = set(part.open_circle) - set(part.sources)
        if later := [each for each in self.plan.classes if each.source in still_open]:
            others = ", ".join(f"`{each.name}` in {each.file}" for each in later)
            lines.append(f"Other stages write these, so use them as if they were there: {others}.")
        return "\n".join(lines)


def _suites(twins: Sequence[Twin]) -> list[str]:
    return list(dict.fromkeys(twin.source for twin in twins))


def _named(twin: Twin) -> str:
    cases = f", {twin.cases} cases" if twin.cases > 1 else ""
    return f"{twin.function} ({twin.method}{cases})"
