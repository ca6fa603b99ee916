"""Methods that fail to override what they are meant to."""

from collections.abc import Iterator
from itertools import product

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import likeness_cost, typo_cost
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.mismatches import retype
from compileloop_lsp.languages.jvm.rules.modifiers import wider_visibilities
from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import OBJECT, Symbol, simple_name
from compileloop_lsp.languages.jvm.syntax.source import class_in

_NO_OVERRIDE = (
    "does.not.override.abstract",
    "method.does.not.override.superclass",
    "name.clash.same.erasure.no.override",
)


def _near_misses(here: TypedContext) -> Iterator[tuple[Node, Symbol, Symbol]]:
    """Each method that overrides nothing, with its symbol and each inherited method that nothing overrides."""
    owner = here.node.enclosing(*CLASSES) if here.node.kind != "NEW_CLASS" else here.node.child("ClassBody")
    if not owner or not owner.type:
        return
    methods = [here.method] if here.method and here.method.parent is owner else owner.all("Members")
    inherited = [
        m for m in owner.type.members if m.is_method and m.owner != owner.type.name and not m.is_static
    ]
    own = {member.symbol.signature for member in owner.all("Members") if member.symbol}
    open_ones = [
        m for m in inherited if m.signature not in own and m.modifiers.isdisjoint(("final", "private"))
    ]
    for method in methods:
        symbol = method.symbol
        if symbol and symbol.is_method and all(m.signature != symbol.signature for m in inherited):
            yield from ((method, symbol, m) for m in open_ones if here.method or "abstract" in m.modifiers)


@typed_rule(*_NO_OVERRIDE)
def override_name(here: TypedContext) -> Iterator[Fix]:
    for method, own, target in _near_misses(here):
        if own.signature[1:] != target.signature[1:]:
            continue
        renamed = here.override_mark(method) and "abstract" in target.modifiers
        if cost := likeness_cost(own.name, target.name) or (2.0 if renamed else None):
            names = [here.name_of(method), *(use.name_span for use in here.references(own))]
            edits = (here.replace(name, target.name) for name in names)
            summary = f"Rename `{own.name}` to `{target.name}`, which it is meant to override"
            yield here.fix(summary, cost, *edits, spreads=True, carries=own.name)
        # The typo may as well be in the supertype.
        declaration = here.declaration(target)
        if not declaration or not typo_cost(target.name, own.name):
            continue
        is_odd = here.corpus.familiarity(own.name) > here.corpus.familiarity(target.name)
        if is_odd and here.corpus.uses(target.name).total() == 1:
            edit = Edit(declaration.path, here.name_of(declaration), own.name)
            yield here.fix(f"Correct the declaration of `{target.name}` to `{own.name}`", 0.5, edit)


@typed_rule(*_NO_OVERRIDE)
def override_parameters(here: TypedContext) -> Iterator[Fix]:
    for method, own, target in _near_misses(here):
        if own.name != target.name or len(method.all("Parameters")) > len(target.parameter_types):
            continue
        texts, written_anew = _parameters_like(here, method, target)
        opener = here.index_at(here.name_of(method).end)
        span = Span(here.tokens[opener].end, here.tokens[here.partner(opener) or opener].start)
        is_narrower = any(
            new.is_a(old.name) and old.name not in (new.name, OBJECT)
            for old, new in zip(own.parameter_types, target.parameter_types, strict=False)
        )
        yield here.fix(
            f"Give `{own.name}` the parameters of the method that it overrides",
            1.3 + 0.3 * written_anew,
            here.replace(span, ", ".join(texts)),
            imports=target.parameter_types,
            spreads=True,
            carries=own.name,
            guess="calls that pass the wider type would no longer reach this method" if is_narrower else "",
        )


def _parameters_like(here: TypedContext, method: Node, target: Symbol) -> tuple[list[str], int]:
    """Those of `target`, as the method's own where it has them, and how many it lacks."""
    own = method.all("Parameters")
    names = [parameter.name for parameter in own]
    keeps_names = len(own) == len(target.parameter_types)
    unused, texts, lacking = list(own), [], 0
    for position, (type, name) in enumerate(zip(target.parameter_types, target.parameter_names, strict=True)):
        same = [each for each in unused if type and each.type.name == type.name]
        fitting = [each for each in same if each.name == name] if name in names else same
        if fitting:
            unused.remove(fitting[0])
            texts.append(here[fitting[0]])
        else:
            texts.append(f"{here.spell(type)} {names[position] if keeps_names else name}")
            lacking += 1
    return texts, lacking


@typed_rule("override.incompatible.ret", "does.not.override.abstract")
def override_return_type(here: TypedContext) -> Iterator[Fix]:
    for owner in here.classes[:1]:
        for method, target in product(owner.all("Members"), owner.type.members):
            own = method.symbol
            is_overridden = (
                own and own.is_method and target.signature == own.signature and target.owner != own.owner
            )
            if is_overridden and target.type is not method.result:
                yield from retype(here, method, target.type, 1.3, spreads=True)


@typed_rule("override.weaker.access")
def override_visibility(here: TypedContext) -> Iterator[Fix]:
    if here.method:
        for rank, (word, edit) in enumerate(wider_visibilities(here, here.method)):
            summary = f"Make `{here.method.name}` {word or 'visible in its package'}, like the method that it overrides"
            yield here.fix(summary, 1.0 + 0.1 * rank, edit)


@typed_rule("method.does.not.override.superclass")
def missing_supertype(here: TypedContext) -> Iterator[Fix]:
    if not here.method or (owner := here.classes[0]).all("ImplementsClause"):
        return
    opener = next(
        i for i in range(here.index_at(here.name_of(owner).end), len(here.tokens)) if here.word(i) == "{"
    )
    declaring = set(map(class_in, here.corpus.uses(here.method.name)))
    for qualified in here.facts.visible_types:
        if (name := simple_name(qualified)) in declaring - {owner.name}:
            for keyword in ("implements", "extends"):
                edit = here.insert(here.tokens[opener - 1].end, f" {keyword} {name}")
                yield here.fix(
                    f"Declare that `{owner.name}` {keyword} `{name}`", 1.8, edit, imports=[qualified]
                )
