"""What no comparison of jars can tell: `javax` to `jakarta`, and JUnit 4 to 5."""

from collections.abc import Iterator
from itertools import pairwise

from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.text import Span, split_lines
from compileloop_lsp.languages.jvm.follow.changes import (
    Change,
    Edited,
    Moved,
    Parameter,
    ParametersChanged,
    Renamed,
)
from compileloop_lsp.languages.jvm.follow.moves import with_imports
from compileloop_lsp.languages.jvm.semantics.types import Symbol
from compileloop_lsp.languages.jvm.syntax.source import SourceText
from compileloop_lsp.languages.jvm.upgrades.jars import Jars
from compileloop_lsp.languages.jvm.upgrades.uses import Uses

_JUPITER = "org.junit.jupiter.api"
_JUNIT = {
    f"org.junit.{old}": f"{_JUPITER}.{new}"
    for old, new in {
        "Test": "Test",
        "Before": "BeforeEach",
        "After": "AfterEach",
        "BeforeClass": "BeforeAll",
        "AfterClass": "AfterAll",
        "Ignore": "Disabled",
        "Assert": "Assertions",
        "Assume": "Assumptions",
    }.items()
}
_RUN_WITH = "org.junit.runner.RunWith"
_MOCKITO, _SPRING = "org.mockito.junit", "org.springframework.test.context"
_RUNNERS = {
    f"{_MOCKITO}.MockitoJUnitRunner": f"{_MOCKITO}.jupiter.MockitoExtension",
    "org.mockito.runners.MockitoJUnitRunner": f"{_MOCKITO}.jupiter.MockitoExtension",
    f"{_SPRING}.junit4.SpringRunner": f"{_SPRING}.junit.jupiter.SpringExtension",
    f"{_SPRING}.junit4.SpringJUnit4ClassRunner": f"{_SPRING}.junit.jupiter.SpringExtension",
}
JAKARTA_NOTE = "Names that start with `javax` in strings, XML and service files do not follow: check those."


def known_successor(name: str) -> str:
    return f"jakarta{name.removeprefix('javax')}" if name.startswith("javax.") else _JUNIT.get(name, "")


def is_junit_4(name: str) -> bool:
    return name in _JUNIT


def junit_member(was: Symbol) -> Iterator[Change]:
    """The message went from first to last. `assertEquals("why", "a", "b")` compiles either way."""
    if was.name == "assertThat":
        yield Renamed(was.key, was.name, "org.hamcrest.MatcherAssert")
    elif was.is_static and len(was.parameter_types) > 1 and was.parameter_types[0].simple_name == "String":
        order = (*range(1, len(was.parameter_types)), 0)
        yield ParametersChanged(was.key, tuple(Parameter("", was.parameter_types[n], n) for n in order))


async def junit_changes(jars: Jars, uses: Uses) -> list[Change]:
    """Those beyond its classes' new names, once JUnit 4 has given way to 5."""
    if Moved("org.junit.Test", f"{_JUPITER}.Test") not in jars.moves:
        return []
    await jars.new.read(_RUNNERS.values())
    runners = [
        Moved(old, new) for old, new in _RUNNERS.items() if old in uses.classes and new in jars.new.classes
    ]
    return [
        *runners,
        *[Moved(_RUN_WITH, f"{_JUPITER}.extension.ExtendWith")] * bool(runners),
        Edited("Test", "Turn `expected` and `timeout` into `assertThrows` and `@Timeout`", _test_options),
    ]


def _test_options(file: SourceText) -> tuple[str, int]:
    edits, imports, count = list[Edit](), set[str](), 0
    if not file.sees(f"{_JUPITER}.Test"):
        return file.text, 0
    for at in range(len(file.tokens)):
        has_options = [file.word(at + n) for n in range(3)] == ["@", "Test", "("]
        if not has_options or not (closer := file.partner(at + 2)):
            continue
        options, after = dict(_options(file, at + 2, closer)), ""
        if limit := options.get("timeout"):
            after = (
                f"{file.line_break(file.tokens[at])}@Timeout(value = {limit}, unit = TimeUnit.MILLISECONDS)"
            )
            imports |= {f"{_JUPITER}.Timeout", "java.util.concurrent.TimeUnit"}
        if thrown := options.get("expected"):
            edits += _expecting(file, closer, thrown)
            imports.add(f"static {_JUPITER}.Assertions.assertThrows")
        edits.append(file.replace(Span(file.tokens[at + 1].end, file.tokens[closer].end), after))
        count += 1
    return with_imports(SourceText(file.path, apply_edits(file.text, edits)), imports), count


def _options(file: SourceText, opener: int, closer: int) -> Iterator[tuple[str, str]]:
    commas = [at for at in range(opener, closer) if file.word(at) == ","]
    for start, end in pairwise((opener, *commas, closer)):
        name, _, value = file.text[file.tokens[start].end : file.tokens[end].start].partition("=")
        yield name.strip(), value.strip()


def _expecting(file: SourceText, at: int, thrown: str) -> Iterator[Edit]:
    """The whole body, since JUnit 4 took the exception from any of its statements."""
    while file.word(at) not in ("{", ""):
        at = (file.word(at) == "(" and file.partner(at)) or at + 1
    if not file.word(at) or not (closer := file.partner(at)):
        return
    body, outer = Span(file.tokens[at].end, file.tokens[closer].start), file.line_break(file.tokens[closer])
    first, *rest = split_lines(file[body].strip()) or [""]
    code = first + "".join(file.indent_step * bool(line.strip()) + line for line in rest)
    inner = outer + file.indent_step
    yield file.replace(
        body, f"{inner}assertThrows({thrown}, () -> {{{inner}{file.indent_step}{code}{inner}}});{outer}"
    )
