"""Static, final, visibility and the other modifiers."""

from collections.abc import Iterator

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import MISMATCH, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.values import values_of
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import UNKNOWN
from compileloop_lsp.languages.jvm.syntax.lexer import MODIFIERS, JavaToken
from compileloop_lsp.languages.jvm.syntax.source import SourceText, class_in

VISIBILITIES = ("private", "", "protected", "public")
_NOT_STATIC = ("non-static.cant.be.ref", "invalid.mref", "encl.class.required", "icls.cant.have.static.decl")


def _modifiers(file: SourceText, declaration: Node) -> list[JavaToken]:
    modifiers = declaration.child("Modifiers")
    return [token for token in file.tokens_in(modifiers) if token.text in MODIFIERS] if modifiers else []


def add_modifier(here: TypedContext, declaration: Node, word: str) -> Edit:
    """In the customary order, after any annotations."""
    file, modifiers = here.file(declaration.path), declaration.child("Modifiers")
    later = [t for t in _modifiers(file, declaration) if MODIFIERS.index(t.text) > MODIFIERS.index(word)]
    end = file.tokens[file.index_at(modifiers.end)].start if modifiers else declaration.start
    return file.insert(later[0].start if later else end, f"{word} ")


def remove_modifier(here: TypedContext, declaration: Node, word: str) -> list[Edit]:
    file = here.file(declaration.path)
    return [file.delete(token) for token in _modifiers(file, declaration) if token.text == word]


def wider_visibilities(here: TypedContext, declaration: Node) -> Iterator[tuple[str, Edit]]:
    file = here.file(declaration.path)
    current = next((t for t in _modifiers(file, declaration) if t.text in VISIBILITIES), None)
    for word in VISIBILITIES[VISIBILITIES.index(current.text if current else "") + 1 :]:
        if current:
            yield word, file.replace(current, word) if word else file.delete(current)
        else:
            yield word, add_modifier(here, declaration, word)


@typed_rule(*_NOT_STATIC, *MISMATCH, "cant.ref.before")
def missing_static(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    if here.code.startswith(MISMATCH) and node.kind != "MEMBER_REFERENCE":
        return
    created = node.child("Identifier") if node.kind == "NEW_CLASS" else None
    symbols = [created.raw.symbol] if created else [here.symbol, node.symbol]
    for declaration in filter(None, map(here.declaration, symbols)):
        if declaration.symbol and declaration.symbol.owner and not declaration.symbol.is_static:
            # Sharing a field between all instances changes more than sharing a method or a constant.
            shared = declaration.kind == "VARIABLE" and not (
                declaration.symbol.is_final and declaration.name.isupper()
            )
            yield here.fix(
                f"Make `{declaration.name}` static",
                2.2 if shared else 1.2,
                add_modifier(here, declaration, "static"),
                guess=f"all instances would share one `{declaration.name}`" if shared else "",
            )


@typed_rule(*_NOT_STATIC)
@choosing
def needs_instance(here: TypedContext) -> Iterator[Fix]:
    method, receiver = here.method, here.receiver
    if method and not receiver and method.name != "main":
        for edit in remove_modifier(here, method, "static"):
            yield here.fix(f"Make `{method.name}` an instance method", 1.5, edit)
    owner = receiver.type if receiver else here.classes[0].type if here.classes else UNKNOWN
    for value in values_of(here, owner)[:3] if here.name not in ("this", "") else ():
        edit = (
            here.replace(receiver, value.text) if receiver else here.insert(here.node.start, f"{value.text}.")
        )
        yield here.fix(f"Take `{here.name}` from `{value.text}`", 1.3 + max(value.cost, -0.3), edit)


@typed_rule("report.access", "not.def.public", "not.def.access")
def too_private(here: TypedContext) -> Iterator[Fix]:
    declaration = here.declaration(here.symbol)
    if not declaration or not declaration.parent:
        return
    peers = [m.symbol for m in declaration.parent.all("Members") if m.symbol and m.kind == declaration.kind]
    for rank, (word, edit) in enumerate(wider_visibilities(here, declaration)):
        # The least that compiles, unless the class makes its other members public.
        usual = word and sum(word in peer.modifiers for peer in peers) * 2 >= len(peers) - 1 > 0
        cost = (2.2 if declaration.kind == "VARIABLE" else 1.5) + (-0.2 if usual else 0.1 * rank)
        yield here.fix(f"Make `{declaration.title}` {word or 'visible in its package'}", cost, edit)


@typed_rule(
    "cant.assign.val.to",
    "var.might.already.be.assigned",
    "var.might.be.assigned.in.loop",
    "final.parameter.may.not",
    "cant.inherit.from.final",
    "override.meth",
)
def needless_final(here: TypedContext) -> Iterator[Fix]:
    symbols = [*here.detail.symbols, here.node.symbol]
    for declaration in dict.fromkeys(filter(None, map(here.declaration, symbols))):
        for edit in remove_modifier(here, declaration, "final"):
            yield here.fix(f"Remove `final` from `{declaration.name}`", 1.4, edit)


@typed_rule(
    "mod.not.allowed.here",
    "illegal.combination.of.modifiers",
    "abstract.meth.cant.have.body",
    "intf.abstract.meth.cant.have.body",
    "intf.meth.cant.have.body",
    "override.static",
)
def illegal_modifier(here: TypedContext) -> Iterator[Fix]:
    declaration = here.node if here.node.child("Modifiers") else here.method or here.node
    for token in _modifiers(here, declaration):
        cost = 1.4 if token.text in VISIBILITIES else 1.2
        yield here.fix(f"Remove `{token.text}`, which is not allowed here", cost, here.delete(token))
    if declaration.kind == "METHOD" and declaration.is_in("INTERFACE"):
        yield here.fix(
            f"Make `{declaration.name}` a default method", 1.1, add_modifier(here, declaration, "default")
        )


@typed_rule("missing.meth.body.or.decl.abstract", "does.not.override.abstract")
def missing_abstract(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    declares_abstract = any(m.symbol and "abstract" in m.symbol.modifiers for m in node.all("Members"))
    if node.kind == "METHOD" or (node.kind == "CLASS" and declares_abstract):
        yield here.fix(f"Declare `{node.name}` abstract", 1.5, add_modifier(here, node, "abstract"))


@typed_rule("intf.expected.here", "no.intf.expected")
def extends_or_implements(here: TypedContext) -> Iterator[Fix]:
    keyword = here.token_before(here.node.start)
    if other := {"extends": "implements", "implements": "extends"}.get(keyword.text):
        yield here.fix(f"Write `{other}` for `{keyword.text}`", 0.9, here.replace(keyword, other))


@typed_rule("class.public.should.be.in.file")
def class_named_unlike_file(here: TypedContext) -> Iterator[Fix]:
    old, new = here.name, class_in(here.path)
    if set(here.corpus.uses(old)) == {here.path}:  # else the renaming is under way, and the file must follow
        edits = here.rename(old, new)
        yield here.fix(f"Name the class `{new}`, like its file", 1.3, *edits)


@typed_rule(
    "cant.apply.symbol",
    "cant.assign.val.to",
    "var.not.initialized.in.default.constructor",
    "call.must.be.first.stmt.in.ctor",
    "call.must.only.appear.in.ctor",
)
def constructor_with_return_type(here: TypedContext) -> Iterator[Fix]:
    for tree in here.facts.trees.values():
        for method in tree.find("METHOD"):
            if method.parent and method.name == method.parent.name and (result := method.child("ReturnType")):
                edit = Edit(method.path, Span(result.start, method.caret), "")
                yield here.fix(f"Remove the return type that makes `{method.name}` a method", 0.8, edit)


@typed_rule(
    "call.must.be.first.stmt.in.ctor",
    "feature.not.supported.in.source",
    "preview.feature.disabled",
    "cant.ref.before",
)
def late_super_call(here: TypedContext) -> Iterator[Fix]:
    body = here.method and here.method.child("Body")
    for statement in body.children[1:] if body else ():
        if body and here.calls_a_constructor(statement):
            moved = here.insert_line(body.children[0].start, here[statement])
            yield here.fix("Call the other constructor first", 1.1, moved, here.delete(statement))
