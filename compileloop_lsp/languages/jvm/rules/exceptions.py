"""Checked exceptions. None is ever swallowed: it is declared, handled like its siblings, or thrown on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, split_lines
from compileloop_lsp.languages.jvm.rules.context import TypedContext, typed_rule
from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES
from compileloop_lsp.languages.jvm.semantics.tree import Node, with_separator
from compileloop_lsp.languages.jvm.semantics.types import UNKNOWN, Type, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import spellings

_UNREPORTED = "unreported.exception"
_INTERRUPTED = "java.lang.InterruptedException"


def _exception(here: TypedContext) -> Type:
    return next(iter(here.detail.types), UNKNOWN)


def _enclosing_function(here: TypedContext) -> list[Node]:
    """The nodes around the error, up to the method, lambda or class that it lies in."""
    around = []
    for node in here.node.ancestors():
        around.append(node)
        if node.has_kind("METHOD", "LAMBDA_EXPRESSION", *CLASSES):
            break
    return around


def _add_throws(here: TypedContext, method: Node, name: str) -> Edit:
    file, body = here.file(method.path), method.child("Body")
    if thrown := method.all("Throws"):
        return file.insert(thrown[-1].end, f", {name}")
    return file.insert(file.token_before(body.start if body else method.end - 1).end, f" throws {name}")


@typed_rule(_UNREPORTED)
def declare_exception(here: TypedContext) -> Iterator[Fix]:
    exception, method = _exception(here), _enclosing_function(here)[-1]
    if exception and method.kind == "METHOD":
        name = here.spell(exception)
        summary = f"Declare that `{method.title}` throws `{name}`"
        fix = here.fix(summary, 1.2, _add_throws(here, method, name), imports=[exception], spreads=True)
        yield _minding_the_api(here, fix, method, exception)


@typed_rule("override.meth.doesnt.throw")
def declare_exception_in_supertype(here: TypedContext) -> Iterator[Fix]:
    exception = here.detail.types[-1] if here.detail.types else None
    overridden = [symbol for symbol in here.detail.symbols if symbol.is_method][-1:]
    if exception and overridden and (method := here.declaration(overridden[0])):
        imported = here.file(method.path).sees(exception.name)
        edit = _add_throws(here, method, exception.simple_name if imported else exception.name)
        summary = f"Declare `{exception.simple_name}` on the overridden `{method.name}` too"
        yield _minding_the_api(here, here.fix(summary, 1.8, edit, spreads=True), method, exception)


def _minding_the_api(here: TypedContext, fix: Fix, method: Node, exception: Type) -> Fix:
    """A new `throws` on a method that other projects can call or override breaks code that we cannot see."""
    if not _is_api(method) or not here.corpus.layout.is_main(method.path):
        return fix
    title = method.title
    effect = f"the API of `{title}`: code outside this project must now handle `{exception.simple_name}`"
    is_old = here.previous and title in spellings(here.previous.text_or_empty(method.path))
    if is_old and not _was_added(here, exception):
        return replace(fix, confidence=doubted(f"it changes {effect}"))
    return replace(fix, note=f"This changes {effect}.")


def _is_api(method: Node) -> bool:
    declarations = [
        node.symbol for node in method.ancestors() if node.symbol and node.has_kind("METHOD", *CLASSES)
    ]
    is_visible = all(symbol.modifiers & {"public", "protected"} for symbol in declarations)
    return is_visible and method.name != "main"


@typed_rule(_UNREPORTED)
def extend_catch(here: TypedContext) -> Iterator[Fix]:
    exception = _exception(here)
    for node in _enclosing_function(here) if exception else ():
        if not node.has_role("Block", "Resources") or not (statement := node.parent_if("TRY")):
            continue
        for handler in statement.all("Catches"):
            caught, body = handler.children[0].child("Type"), handler.children[-1]
            # A handler that ignores what it caught would swallow this exception too.
            reports = here.references(handler.children[0].symbol) or body.find("THROW")
            if caught and reports:
                name = here.spell(exception)
                cost = 1.0 if caught.kind == "UNION_TYPE" else 1.5
                edit = here.insert(caught.end, f" | {name}")
                yield here.fix(f"Handle `{name}` like `{here[caught]}`", cost, edit, imports=[exception])
                if caught.type.is_a(exception.name):
                    yield here.fix(
                        f"Catch the more general `{name}`",
                        1.4,
                        here.replace(caught, name),
                        imports=[exception],
                    )


@typed_rule(_UNREPORTED)
def rethrow_unchecked(here: TypedContext) -> Iterator[Fix]:
    exception, around = _exception(here), _enclosing_function(here)
    targets = (n for n in around if n.role == "Statements" or (n.role == "Body" and n.kind != "BLOCK"))
    target = next(targets, None)
    if not exception or not target or (exception.is_a(_INTERRUPTED) and target.kind == "THROW"):
        return
    is_io = exception.is_a("java.io.IOException")
    wrapper = "java.io.UncheckedIOException" if is_io else "java.lang.IllegalStateException"
    summary = f"Throw `{here.spell(exception)}` on as an unchecked exception"
    for form in _forms_with_try(here, target, _rethrowing_catch(here, exception, wrapper)):
        yield here.fix(summary, 3.6, here.replace(target, form), imports=[wrapper, exception])


def _rethrowing_catch(here: TypedContext, exception: Type, wrapper: str) -> list[str]:
    """Its lines, from the brace that ends the `try` block."""
    taken = {symbol.name for symbol in here.visible if not symbol.owner}
    variable = next(name for name in ("e", "ex", "cause", f"e{len(taken)}") if name not in taken)
    lines = [f"}} catch ({here.spell(exception)} {variable}) {{"]
    if exception.is_a(_INTERRUPTED):
        lines.append(f"{here.indent_step}Thread.currentThread().interrupt();")
    return [*lines, f"{here.indent_step}throw new {simple_name(wrapper)}({variable});", "}"]


def _forms_with_try(here: TypedContext, target: Node, catch: list[str]) -> list[str]:
    """What may replace a statement, or the expression that is a lambda's body."""
    indent, step, newline = here.indent_at(target.start), here.indent_step, here.newline

    def guarded(code: str, extra_indent: str = "") -> str:
        first, *rest = split_lines(code)
        body = first + "".join(extra_indent + step + line if line.strip() else line for line in rest)
        return (newline + indent + extra_indent).join(["try {", step + body, *catch])

    if target.role == "Body":
        blocks = (guarded(f"{start}{here[target]};", step) for start in ("return ", ""))
        return [f"{{{newline}{indent}{step}{block}{newline}{indent}}}" for block in blocks]
    if target.kind == "VARIABLE" and target.child("Initializer"):
        type = (
            here.text[target.start : target.caret] if target.child("Type") else f"{here.spell(target.type)} "
        )
        assignment = here.text[target.caret : target.end]
        return [f"{type}{target.name};{newline}{indent}{guarded(assignment)}"]
    return [guarded(here[target])]


@typed_rule("except.never.thrown.in.try", "except.already.caught", "multicatch.types.must.be.disjoint")
def needless_catch(here: TypedContext) -> Iterator[Fix]:
    handler = here.node.enclosing("CATCH")
    if not handler or not handler.parent or not (caught := handler.children[0].child("Type")):
        return
    statement, exception = handler.parent, _exception(here)
    if here.code.startswith("except.never") and not _was_taken_away(here, exception):
        return
    alternatives = caught.all("TypeAlternatives")
    yield from _without_alternative(here, alternatives, exception)
    if here.code.startswith("except.already.caught"):
        handlers = statement.all("Catches")
        for earlier in handlers[: handlers.index(handler)]:
            edits = (here.replace(earlier, here[handler]), here.replace(handler, here[earlier]))
            yield here.fix("Catch the more specific exception first", 1.0, *edits)
    elif not alternatives:
        yield from _without_handler(here, statement, handler, here[caught])


def _without_alternative(here: TypedContext, alternatives: Sequence[Node], exception: Type) -> Iterator[Fix]:
    for alternative in alternatives:
        if exception and alternative.type.name == exception.name:
            span = with_separator(alternative, alternatives)
            yield here.fix(f"Drop `{here[alternative]}`, which never gets here", 1.6, here.replace(span, ""))


def _without_handler(here: TypedContext, statement: Node, handler: Node, caught: str) -> Iterator[Fix]:
    """The `try` goes too, if it has no other purpose."""
    if len(statement.all("Catches")) > 1 or statement.child("FinallyBlock") or statement.child("Resources"):
        edit = here.replace(Span(here.token_before(handler.start).end, handler.end), "")
        yield here.fix(f"Remove the handler for `{caught}`, which cannot be thrown", 3.0, edit)
    elif (block := statement.children[0]).children:
        first, *rest = split_lines(here.text[block.start + 1 : block.end - 1].strip())
        body = first + "".join(line.removeprefix(here.indent_step) for line in rest)
        yield here.fix(
            f"Remove the `try`, as `{caught}` cannot be thrown", 3.2, here.replace(statement, body)
        )


def _was_taken_away(here: TypedContext, exception: Type) -> bool:
    """Whether the user removed it from a `throws` clause. Else the failure may still happen, in another form."""
    return any(growth < 0 for growth in _growth_of_throws(here, exception))


def _was_added(here: TypedContext, exception: Type) -> bool:
    """Whether the user added it to a `throws` clause, and so wants callers to see it."""
    return any(growth > 0 for growth in _growth_of_throws(here, exception))


def _growth_of_throws(here: TypedContext, exception: Type) -> Iterator[int]:
    """For each file that the user changed: how many more `throws` clauses name the exception."""

    def declared(snapshot: Snapshot, path: str) -> int:
        text = snapshot.text_or_empty(path) if path.endswith(".java") else ""
        return len(re.findall(rf"\bthrows\s[\w\s.,]*?\b{re.escape(exception.simple_name)}\b", text))

    users = here.corpus.snapshot  # without our own fixes
    previous = here.previous or users
    return (declared(users, path) - declared(previous, path) for path in users.paths_differing_from(previous))
