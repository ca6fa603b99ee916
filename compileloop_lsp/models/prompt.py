"""Words a request that fits the model's window. Parts are left out whole, and named, never cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.outline import Kind, Member
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.text import Span, listed
from compileloop_lsp.models.context import Context, is_short
from compileloop_lsp.models.excerpts import (
    code_line,
    documented,
    end_of_licence,
    estimate_tokens,
    excerpt,
    fenced,
    imports_of,
    shorten,
    signatures,
)
from compileloop_lsp.models.feedback import earlier_attempts, error_text, in_words, item, values
from compileloop_lsp.models.provider import PromptTooLongError
from compileloop_lsp.models.settings import ReplyFormat
from compileloop_lsp.models.sources import WORD, Region, Sources, stem_of

_AMPLE = 8000  # tokens of prompt; more costs time and money, and distracts
_TEMPLATE = 96  # tokens that the server's chat template and our list of omissions may take
_LEAST_REPLY = 256
_NEW_CODE = 1024
_LIKELIEST = 3  # functions, which come with their documentation, and their file if it is short
_MOST_FRAMES = 5


class _Place(IntEnum):
    """The order in the prompt. Small models heed its end most."""

    TYPES = 0
    EDITS = 1
    TEST = 2
    SURROUNDINGS = 3
    CODE = 4
    PROBLEM = 5
    ATTEMPTS = 6


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    instruction: str  # the end of `user`, which each later turn repeats
    reply_tokens: int  # enough to write the suspect code again
    spare_tokens: int  # what the window has left for the reply
    left_out: tuple[str, ...]
    context: Context  # as far as it was shown


class _Parts:
    """What a prompt holds so far. All the code from one file is one part."""

    def __init__(self, sources: Sources, context: Context, used: int) -> None:
        self._sources, self._context = sources, context
        self._texts: dict[tuple[_Place, str], str] = {}
        self._spans: dict[tuple[_Place, str], list[Span]] = {}
        self.used = used  # tokens
        self.limit: int | None = None
        self.left_out: list[str] = []
        self.suspects: list[Region] = []

    @property
    def texts(self) -> list[str]:
        return [self._texts[key] for key in sorted(self._texts, key=lambda key: key[0])]

    def add(self, place: _Place, name: str, text: str, path: str = "") -> bool:
        key = place, path or name
        more = estimate_tokens(text) - (estimate_tokens(self._texts[key]) if key in self._texts else -1)
        if self.limit is not None and self.used + more > self.limit:
            self.left_out.append(name)
            return False
        if text:
            self._texts[key], self.used = text, self.used + more
        return True

    def add_suspect(self, region: Region, *, in_full: bool) -> None:
        span = documented(region) if in_full and not region.is_value else region.span
        if in_full and not region.is_value and is_short(self._sources.text(region.path)):
            span = self._sources.whole(region.path).span
        # Small models take a class around one member as a wish for the class.
        if self._add_code(_Place.CODE, region, span, in_types=len(self._context.suspects) > 1):
            self.suspects.append(region)

    def add_test(self, region: Region) -> None:
        span = documented(region) if region == self._context.evidence[0] else region.span
        self._add_code(_Place.TEST, region, span, in_types=len(self._context.evidence) > 1)

    def add_imports(self, path: str) -> None:
        if (head := imports_of(self._sources, path)) and not self._is_whole(path):
            text = excerpt(self._sources, path, head)
            self.add(_Place.SURROUNDINGS, f"the imports of {file_name(path)}", text)

    def add_signatures(self, path: str, place: _Place) -> None:
        if not self._is_whole(path):
            text = signatures(self._sources, path, private=place is _Place.SURROUNDINGS)
            self.add(place, f"the signatures of {file_name(path)}", text)

    def _add_code(self, place: _Place, region: Region, span: Span, *, in_types: bool) -> bool:
        spans = [*self._spans.get((place, region.path), ()), span]
        lead = "Test code in " if place is _Place.TEST else ""
        text = lead + excerpt(self._sources, region.path, spans, in_types=in_types)
        if fits := self.add(place, _name(region), text, region.path):
            self._spans[place, region.path] = spans
        return fits

    def _is_whole(self, path: str) -> bool:
        return self._sources.whole(path).span in self._spans.get((_Place.CODE, path), ())


def build_prompt(sources: Sources, context: Context, reply_format: ReplyFormat, window: int) -> Prompt:
    """Raises PromptTooLongError if not even the problem and its code fit."""
    system, first, assignment = _system(sources), context.suspects[0], sources.task.assignment
    fixed = system + _instruction(sources, context, reply_format)
    parts = _Parts(sources, context, _TEMPLATE + estimate_tokens(fixed))
    is_new_file = bool(sources.task.new_module)
    before = parts.used
    if is_new_file:
        parts.suspects.append(first)  # the stub tells nothing
    else:
        parts.add_suspect(first, in_full=True)
    least_reply = max(_LEAST_REPLY, parts.used - before)
    parts.add(_Place.PROBLEM, "the problem", _problem(sources))
    for test in context.evidence[:1]:
        parts.add_test(test)
    if parts.used + least_reply > window:
        raise PromptTooLongError(
            f"The problem, {'its tests' if is_new_file else _name(first)} and a reply need about "
            f"{parts.used + least_reply} tokens, but the model's window holds {window}.",
            remedy="Choose a model with a larger window, or split that code.",
        )
    parts.limit = min(window - max(least_reply, window // 4), max(_AMPLE, parts.used + _AMPLE // 2))
    _add_what_fits(parts, sources, context)

    shown = replace(context, suspects=tuple(parts.suspects))
    texts, instruction = parts.texts, _instruction(sources, shown, reply_format)
    if parts.left_out:
        texts.append(f"Not shown, for lack of room: {listed(parts.left_out, 4)}.")
    sizes = sorted(estimate_tokens(sources.code(region.path, region.span)) for region in parts.suspects)
    reply_tokens = (_NEW_CODE if assignment else _LEAST_REPLY) + max(least_reply, sum(sizes[-_LIKELIEST:]))
    user = "\n\n".join([*texts, instruction])
    return Prompt(system, user, instruction, reply_tokens, window - parts.used, tuple(parts.left_out), shown)


def _add_what_fits(parts: _Parts, sources: Sources, context: Context) -> None:
    """The most useful first."""
    task, first = sources.task, context.suspects[0]
    if told := earlier_attempts(task):
        parts.add(_Place.ATTEMPTS, "earlier attempts", told)
    likeliest = [region for region in context.suspects if not region.is_value][:_LIKELIEST]
    for region in (region for region in likeliest if region != first):
        parts.add_suspect(region, in_full=True)
    if not task.assignment:
        parts.add(_Place.EDITS, "recent edits", _users_change(sources, context))
    if not is_short(sources.text(first.path)):
        parts.add_imports(first.path)
    for region in context.evidence[1:]:
        parts.add_test(region)
    for region in (region for region in context.suspects[1:] if region not in likeliest):
        parts.add_suspect(region, in_full=False)
    if not is_short(sources.text(first.path)):
        parts.add_signatures(first.path, _Place.SURROUNDINGS)
    for path in context.types:
        parts.add_signatures(path, _Place.TYPES)


def _name(region: Region) -> str:
    return f"`{region.name}` of {file_name(region.path)}" if region.member else file_name(region.path)


def _system(sources: Sources) -> str:
    if sources.task.assignment:
        return f"You write {sources.language.name} code. Write a general solution, not one for the tests' values."
    tests = "Change a test only if the test itself is wrong."
    return (
        f"You repair {sources.language.name} code. Make the smallest change that fixes the problem, and keep "
        f"all other behaviour. {tests if sources.task.allow_test_changes else 'Never change a test.'}"
    )


def _instruction(sources: Sources, context: Context, reply_format: ReplyFormat) -> str:
    """Holds no example, because small models copy it."""
    first, is_alone = context.suspects[0], len(context.suspects) == 1
    aim = "so that the test passes" if sources.task.target.test else "so that it compiles"
    if sources.task.target.category is Category.STYLE:
        aim = "so that the style check accepts it, with the same behaviour and no suppression"
    if assignment := sources.task.assignment:
        aim = f"so that `{assignment.name}` is implemented"
    if reply_format == "diff":
        return (
            f'Fix the code {aim}. Reply with one JSON object and nothing else. Its field "summary" says in '
            'one sentence what you changed and why. Its field "diff" holds a unified diff: the lines '
            f"`--- a/{first.path}` and `+++ b/{first.path}` (or those of another file), then hunks. Each hunk "
            "has an `@@` header with line numbers, and lines that start with a space if unchanged, `-` if "
            "removed and `+` if added. Copy unchanged and removed lines exactly. To delete a file, write "
            "`+++ /dev/null` and no hunk. To move one, write its new path after `+++`."
        )
    block = f"in one ```{sources.language.name.lower()} block"
    kind = _kind(first.member, sources) if first.member else "module"
    if assignment:
        what = f"the complete {kind} `{assignment.name}`" if first.member else f"the code of {first.path}"
        return f"Reply with only {what}, and any import that it needs, {block}. Write no tests."
    if is_alone and first.member:
        # Small models take any mention of a class or an import as a wish for one.
        elsewhere = "If the fix belongs in another class, give that class with the members that change. "
        return (
            f"Fix the {kind} `{first.member.name}` {aim}. {elsewhere if context.types else ''}"
            f"Reply with only the corrected {kind}, and its import if one is missing, {block}."
        )
    if is_alone and is_short(sources.text(first.path)):
        return f"Fix {first.path} {aim}. Reply with the whole corrected file {block}."
    return (
        f"Fix the code {aim}. Reply {block} with each member that you change or add, written out in full "
        "inside its class, and with any import that is missing."
    )


def _kind(member: Member, sources: Sources) -> str:
    if sources.language.has_top_level_code and not member.parameters:
        return "function" if member.kind is Kind.FUNCTION else "assignment"
    return member.kind.value


def _problem(sources: Sources) -> str:
    task = sources.task
    if assignment := task.assignment:
        aim = (
            f"Implement `{assignment.name}` as its signature and documentation describe, so that the tests pass."
            if assignment.span
            else f"Write {assignment.path}, which must define `{assignment.name}` and pass these tests."
        )
        return f"{aim}\n{assignment.description}".strip()
    others = [
        error
        for error in task.report.errors
        if error != task.target and error not in task.leave and error.path == task.target.path
    ]
    lines = [_explain(task.target, sources)]
    if others:
        lines += [
            "Also failing:",
            *(item(shorten(error_text(error, task.report), 500)) for error in others[:5]),
        ]
        lines += [f"- and {len(others) - 5} more"] if len(others) > 5 else []
        notes = dict.fromkeys(error.upgrade for error in others[:5] if error.upgrade != task.target.upgrade)
        lines += (shorten(note, 1000) for note in notes if note)
    return "\n".join(lines)


def _explain(problem: Problem, sources: Sources) -> str:
    what = (
        f"The test {problem.test} fails"
        if problem.test
        else f"Compile error in {file_name(problem.path or '')}"
    )
    # A long list of overloads must not crowd out what an upgrade did.
    message = shorten(problem.message.removesuffix(problem.upgrade), 1000) + shorten(problem.upgrade, 1000)
    lines = [f"{what}: {message}", *values(problem)]

    def quote(lead: str, path: str | None, span: Span | None) -> list[str]:
        if not (path in sources.paths and span):
            return []
        number, code = code_line(sources.text(path), span.start)
        return [f"{lead} line {number} of {file_name(path)}: {code}"]

    lines += quote("At", problem.path, problem.span)
    for frame in [place for place in problem.related if not place.suspect][:_MOST_FRAMES]:
        lines += quote("Through", frame.path, frame.span)
    hints = []
    for place in (place for place in problem.related if place.suspect):
        hints += quote("-", place.path, place.span)
        hints += [f"  Values there: {shorten(', '.join(place.values), 400)}"] if place.values else []
    return "\n".join([*lines, "Hints, which may be wrong:", *hints] if hints else lines)


def _users_change(sources: Sources, context: Context) -> str:
    """A half-done renaming shows only in what the user has just changed."""
    told = " ".join(filter(None, _latest_edits(sources, context)))
    return told and f"The developer's latest edits: {told}"


def _latest_edits(sources: Sources, context: Context) -> Iterator[str]:
    change = sources.task.change
    readable = {path for path in change.paths if _was_a_source(path, change)}
    for path in [path for path in context.paths if path in readable][:3]:
        yield in_words(change.patch([path]))
    others = readable.difference(context.paths)
    elsewhere = (d for d in change.declarations(sources.language) if d.before and d.name in others)
    for head in islice(elsewhere, 4):
        fate = f"became `{head.after}`" if head.after else "was removed"
        yield f"In {file_name(head.name)}, `{head.before}` {fate}."
    for library in change.dependencies[:4]:
        yield f"{library.name} went from {library.before or 'absent'} to {library.after or 'absent'}."
    missed = set(WORD.findall(sources.task.target.message))
    deleted = [path for path in sorted(others) if path not in change.now.files and stem_of(path) in missed]
    for path in deleted[:1]:
        if text := shorten(change.before.text(path), 4000):
            code = text[end_of_licence(sources.language, text) :]
            yield f"{file_name(path)} was deleted. It held:\n{fenced(sources, code)}"


def _was_a_source(path: str, change: UserChange) -> bool:
    """As `Sources.paths` has it, also for a file that is gone."""
    is_linked = change.before.is_link(path) or change.now.is_link(path)
    return (change.layout.is_main(path) or change.layout.is_test(path)) and not is_linked
