"""Refuses a patch that drops logic which has nothing to do with the problem.

Models shorten what they do not mean to change, with or without a comment in its place, and the build
passes if no test covers it. So every statement that goes needs a reason: it lives on in the new code, the
problem points at it, removing it is the whole fix, or it was only a step of a computation that is rewritten.
"""

from collections import Counter
from itertools import pairwise

from compileloop_lsp.core.clipping import safe_start
from compileloop_lsp.core.outline import Kind, walk, words_of
from compileloop_lsp.core.patch import FileChange, Patch, changed_ranges
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Stage
from compileloop_lsp.core.text import Span, listed
from compileloop_lsp.models.replies.members import ALIKE
from compileloop_lsp.models.replies.merge import likeness
from compileloop_lsp.models.replies.refusal import invalid
from compileloop_lsp.models.replies.statements import CONDITIONS, LOOPS, Statement, statements_of
from compileloop_lsp.models.sources import WORD, Sources

_CHECKS = {"throw", "raise", "assert"}
_FLOW = {*LOOPS, *CONDITIONS, "else", "switch", "match", "default", "return", "yield", "break", "continue"}
_BOOLEANS = {"true", "false", "True", "False"}
_NOTHING = {"null", "None"}
_MOST_NAMED = 6
_MOST_PAIRS = 40_000  # compared in one changed run; a longer run is judged by its words alone

_Lost = tuple[Statement, list[Statement], bool]  # with what stands in its place, and whether that is new code


def refuse_dropped_logic(patch: Patch, sources: Sources) -> None:
    """Raises RefusedReplyError, with the code to put back. Deleting a file is said outright, and no shortening."""
    files = [_File(change, sources) for change in patch.files if not change.is_deletion]
    is_syntax_error = not sources.task.target.test and sources.task.target.stage is Stage.SYNTAX
    if len(files) == 1 and files[0].only_removes_one_thing() and not is_syntax_error:
        return  # if the build passes, that was the fault
    added = [statement for file in files for statement in file.added]
    for file in files:
        if dropped := file.dropped(added):
            raise invalid(
                f"the reply drops code of {file.name} that the problem does not point at. "
                f"Put it back, written out in full and with no placeholder: {file.quoted(dropped)}"
            )


class _File:
    def __init__(self, change: FileChange, sources: Sources) -> None:
        self.name = file_name(change.path)
        self._path, self._sources, self._text = change.old_path, sources, change.before or ""
        self._after = change.after
        self._outline = sources.language.outline(self._text)
        self._members = {member.name for member in walk(self._outline.declarations)}
        self._old, self._new = (statements_of(text, sources.language) for text in (self._text, change.after))
        ranges = changed_ranges(*([" ".join(s.words) for s in side] for side in (self._old, self._new)))
        self._runs = [(self._old[old], self._new[new]) for old, new in ranges]
        self._gone = {statement for old, _ in self._runs for statement in old}
        self.added = [statement for _, new in self._runs for statement in new]
        self._scopes: dict[Span, _Scope] = {}

    def only_removes_one_thing(self) -> bool:
        """A statement or a block, with the variables that only it used."""
        language, texts = self._sources.language, (self._text, self._after)
        before, after = (iter(words_of(text, language)) for text in texts)
        imports = {len(language.outline(text).of_kind(Kind.IMPORT)) for text in texts}
        if self.added or len(imports) > 1 or not all(word == "pass" or word in before for word in after):
            return False
        kept = (statement for statement in self._old if statement not in self._gone)
        for old, new in zip(kept, self._new, strict=True):
            if len(set(old.ancestors) - self._gone) != len(list(new.ancestors)):
                return False  # it also moves a line into or out of a block
        outermost = [s for s in self._old if s in self._gone and s.parent not in self._gone]
        return not outermost or self._with_dependents({outermost[-1]}) >= self._gone

    def dropped(self, added: list[Statement]) -> list[Statement]:
        """`added` is from all files, since code may move to another."""
        excused = self._with_dependents(set(filter(self._is_pointed_at, self._gone)))
        spare = Counter(word for statement in added for word in statement.words)  # no word stands for two
        new_words = set(spare)
        dropped, inlined, joined = [], set[Statement](), set[Statement]()
        for statement, in_place, is_rewritten in self._without_successor(added, spare):
            scope = self._scope(statement)
            words = [word for word in scope.lasting(statement, new_words) if word not in ("if", "elif")]
            if not words or statement in excused:
                continue
            if statement.parent in joined and statement.words[0] in {*_CHECKS, "return"}:
                continue  # two conditions now share one exit
            # A new call may lead anywhere, and a result may be computed in a new function.
            near = added if is_rewritten or words[0] == "return" else in_place
            if hosts := _hosts(words, near, spare):
                spare -= Counter(words)
                inlined.add(statement)
                if any(_is_condition_with(words, host) for host in hosts):
                    joined.add(statement)
                continue
            is_replaced = is_rewritten or statement.parent in inlined
            if not is_replaced or scope.is_more_than_a_step(statement, new_words):
                dropped.append(statement)
        return dropped

    def _without_successor(self, added: list[Statement], spare: Counter[str]) -> list[_Lost]:
        """The statements that are neither moved nor edited. Uses up `spare`."""
        arrived, lost = Counter(statement.words for statement in added), list[_Lost]()
        for old, new in self._runs:
            left = []
            for statement in old:
                arrived[statement.words] -= 1
                left += [statement] if arrived[statement.words] < 0 else []
            versions = _versions(left, new)
            edits = {
                now
                for was, now in versions.items()
                if was.words[0] == now.words[0] and likeness(was.words, now.words) >= ALIKE
            }
            fresh = Counter(word for statement in new if statement not in edits for word in statement.words)
            fresh -= Counter(word for statement in old for word in statement.words)
            is_rewritten = fresh.total() > 1 or any(map(WORD.fullmatch, fresh))
            lost += ((statement, new, is_rewritten) for statement in left if statement not in versions)
            spare -= Counter(word for s in old if s in versions or s not in left for word in s.words)
        return lost

    def quoted(self, dropped: list[Statement]) -> str:
        """Each with the rest of its block, as far as that is gone too."""
        roots = {[s, *(a for a in s.ancestors if a in self._gone)][-1] for s in dropped}
        quotes = []
        for root in sorted(roots, key=lambda root: root.span):
            end = max(s.span.end for s in self._gone if s is root or root in s.ancestors)
            code = " ".join(self._text[root.span.start : end].split())
            code += " }" * (code.count("{") - code.count("}"))
            quotes.append(f"`{code}`" if len(code) <= 120 else f"`{safe_start(code, 120)}` and what follows")
        return listed(quotes, _MOST_NAMED)

    def _is_pointed_at(self, statement: Statement) -> bool:
        """By an error or a stack. Not by fault location, which suspects every line that a test ran."""
        task = self._sources.task
        errors = [error for error in task.report.errors if error not in task.leave]
        places = [(error.path, error.span) for error in errors if not error.test]
        places += ((p.path, p.span) for error in errors for p in error.related if not p.suspect)
        places += ((e.path, e.span) for e in errors if e.test and self._sources.is_main(e.path or ""))
        if any(path == self._path and span and _meet(span, statement.span) for path, span in places):
            return True
        stubs = self._sources.language.stubs(self._text) if statement.words[0] in _CHECKS else ()
        return any(_meet(stub.span, statement.span) for stub in stubs)

    def _with_dependents(self, faulty: set[Statement]) -> set[Statement]:
        """What goes with these statements: their blocks, their conditions, and variables that only they use."""
        found = {s for s in self._gone if not faulty.isdisjoint([s, *s.ancestors])}
        found |= {above for statement in faulty for above in statement.ancestors} & self._gone
        new_words = {word for statement in self.added for word in statement.words}
        used = set[str]()
        for statement in reversed(self._old):
            if statement in self._gone and _assigned(statement) in used:
                found.add(statement)
            if statement in found:
                used |= set(statement.words) - set(self._scope(statement).lasting(statement, new_words))
        return found

    def _scope(self, statement: Statement) -> "_Scope":
        around = [m for m in self._outline.around(statement.span.start) if m.kind is Kind.FUNCTION]
        span = around[-1].span if around else Span(0, len(self._text))
        if span not in self._scopes:
            header_end = around[-1].header_end if around else 0
            header = self._sources.language.tokens(self._text[span.start : header_end])
            body = [s for s in self._old if header_end <= s.span.start < span.end]
            own = self._members - {member.name for member in around[-1:]}
            own |= {word for s in body for word in s.words if word[0].isupper() and self._sources.named(word)}
            self._scopes[span] = _Scope([token.text for token in header], body, self._gone, own)
        return self._scopes[span]


class _Scope:
    """One function, before the change. `declared` are the names that the project declares outside it."""

    def __init__(
        self, header: list[str], body: list[Statement], gone: set[Statement], declared: set[str]
    ) -> None:
        self._body, self._gone = body, gone
        parameters = {
            word
            for before, word, after in zip(header, header[1:], header[2:], strict=False)
            if word[0].islower() and after in ",):=" and before not in (":", "->", "[", "|", "=")
        }
        pairs = [(a.text, b.text) for statement in body for a, b in pairwise(statement.tokens)]
        fields = {
            b.text for s in body for a, b in zip(s.tokens, s.tokens[2:], strict=False) if a.text == "self"
        }
        self._inputs = declared | parameters | set(filter(WORD.fullmatch, fields))
        self._locals = {word for word, after in pairs if after in ("=", ":", "in") and WORD.fullmatch(word)}
        self._locals -= self._inputs | _FLOW | _NOTHING | _BOOLEANS
        self._kept = {word for statement in body if statement not in gone for word in statement.words}

    def lasting(self, statement: Statement, new_words: set[str]) -> list[str]:
        """Its words, without the local variables that no longer exist, and without their declaration."""
        vanished, words = self._locals - self._kept - new_words, statement.words
        start = words.index("=") + 1 if _assigned(statement) in vanished else 0
        return [word for word in words[start:] if word not in vanished]

    def is_more_than_a_step(self, statement: Statement, new_words: set[str]) -> bool:
        """Whether no other way to compute the result can stand for it: a check, an effect or a special case."""
        words, missing = statement.words, set(statement.words) - self._kept - new_words
        if words[0] in _CHECKS or words == ("return",) or missing & self._inputs:
            return True
        if words[0] in CONDITIONS:
            return self._is_special_case(statement, missing)
        if words[0] == "return":  # of a fixed value
            is_fixed = all(word in _NOTHING or not WORD.fullmatch(word) for word in words[1:])
            return is_fixed and words[-1] in missing
        return self._has_an_effect(statement, new_words)

    def _is_special_case(self, condition: Statement, missing: set[str]) -> bool:
        is_verdict = any(s.parent is condition and s.words[-1] in _BOOLEANS for s in self._body)
        has_threshold = any(word[0].isdigit() and word not in ("0", "1", "2") for word in missing)
        return bool(missing & _NOTHING) or (has_threshold and not is_verdict)

    def _has_an_effect(self, statement: Statement, new_words: set[str]) -> bool:
        """Beyond the local variables and the loops of the old computation."""
        words = statement.words
        if words[0] in _FLOW or statement.is_continuation:
            return False
        in_old_loop = any(above.words[0] in LOOPS and above in self._gone for above in statement.ancestors)
        is_local = (_assigned(statement) or words[0]) in self._locals
        uses_vanished = len(self.lasting(statement, new_words)) < len(words)
        return not (in_old_loop or is_local or uses_vanished)


def _versions(old: list[Statement], new: list[Statement]) -> dict[Statement, Statement]:
    """Pairs old statements with new ones that resemble them or start alike, the closest first."""
    if len(old) * len(new) > _MOST_PAIRS:
        return {}
    scored = [(likeness(was.words, now.words), was, now) for was in reversed(old) for now in new]
    versions: dict[Statement, Statement] = {}
    for score, was, now in sorted(scored, key=lambda entry: -entry[0]):
        starts_alike = was.words[0] == now.words[0] and len([*was.ancestors]) == len([*now.ancestors])
        is_renamed = len(old) == len(new) and (len(old) == 1 or was.shape == now.shape)
        is_version = score >= ALIKE or starts_alike or is_renamed
        if is_version and was not in versions and now not in versions.values():
            versions[was] = now
    return versions


def _hosts(words: list[str], near: list[Statement], spare: Counter[str]) -> list[Statement]:
    """The new statements that have taken in most of these words."""
    if (Counter(words) & spare).total() * 2 <= len(words):
        return []
    return [new for new in near if _most_in_a_row(words, new) * 2 > len(words)]


def _is_condition_with(words: list[str], host: Statement) -> bool:
    return host.words[0] == "if" and _most_in_a_row(words, host) == len(words)


def _most_in_a_row(words: list[str], host: Statement) -> int:
    """How many of the words stand at their places in the best stretch of `host`."""
    theirs = host.words
    return max(sum(map(str.__eq__, words, theirs[at : at + len(words)])) for at in range(len(theirs)))


def _assigned(statement: Statement) -> str | None:
    """The variable that it declares or sets."""
    texts = [token.text for token in statement.tokens]
    left = texts[: texts.index("=")] if "=" in texts else []
    if not left or "(" in left or left[-1] == "]" or left[-2:-1] == ["."]:
        return None
    return left[0] if left[1:2] == [":"] else left[-1]


def _meet(place: Span, span: Span) -> bool:
    return place.start <= span.end and span.start < max(place.end, place.start + 1)
