"""What a call passes once the parameters have changed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import Parameter, ParametersChanged, Template
from compileloop_lsp.languages.jvm.follow.rewrite import Rewrite, has_effect, widened
from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import Symbol, Type
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from compileloop_lsp.languages.jvm.syntax.source import stub_lines

UNLESS_NULL = "${0} == null ? null : "
_BRANCHES = ("&&", "||", "?", "->")
_MATCHERS = "org.mockito.ArgumentMatchers"


@dataclass(frozen=True)
class Variable:
    """One that a call could pass."""

    name: str
    type: Type
    is_new: bool  # it came with the same change


@dataclass(frozen=True)
class Call:
    node: Node
    symbol: Symbol
    file: Rewrite

    @property
    def receiver(self) -> str:
        return self.file[self.node.receiver] if self.node.receiver else ""

    def expand(self, template: Template) -> str:
        """All the arguments of a vararg count as one."""
        texts, types = [self.file[argument] for argument in self.node.arguments], self.symbol.parameter_types
        if self.symbol.varargs:
            texts[len(types) - 1 :] = [", ".join(texts[len(types) - 1 :])]
        for n, (argument, type) in enumerate(zip(self.node.arguments, types, strict=False)):
            if re.search(rf"[-+*/%<>] *\${n}\b|\${n} *[-+*/%<>]", template.text):
                texts[n] = widened(texts[n], argument.type, type)
        return self.file.expand(template, texts, self.receiver)

    @property
    def parentheses(self) -> Span:
        name = self.node.child("MethodSelect") or self.node.child("Identifier")
        return self.file.parentheses(name.end if name else self.node.start)

    def repeats_effect(self, templates: Sequence[str], receiver_uses: int = 0) -> bool:
        uses = Counter(word for text in templates for word in spellings(text))
        counted = [(argument, uses[f"${n}"]) for n, argument in enumerate(self.node.arguments)]
        counted += [(self.node.receiver, uses["$this"] + receiver_uses)] if self.node.receiver else []
        return any(count > 1 and has_effect(node) for node, count in counted)

    def reorders_effects(self, templates: Sequence[str]) -> bool:
        effects = {f"${n}": n for n, argument in enumerate(self.node.arguments) if has_effect(argument)}
        order = [effects[word] for text in templates for word in spellings(text) if word in effects]
        return order != sorted(order)

    def conditional(self, template: str) -> list[Node]:
        """The arguments that it evaluates only on some of its paths."""
        certain = " ".join(takewhile(lambda word: word not in _BRANCHES, spellings(template)))
        return [argument for argument in self.dropped([certain]) if argument not in self.dropped([template])]

    def dropped(self, templates: Sequence[str]) -> list[Node]:
        used = {word for text in templates for word in spellings(text)}
        last = len(self.symbol.parameter_types) - 1
        return [argument for n, argument in enumerate(self.node.arguments) if f"${min(n, last)}" not in used]


def sources_of(call: Call, change: ParametersChanged, scope: Sequence[Variable]) -> list[Template | None]:
    """What to pass for each parameter. None where nothing suggests a value."""
    matchers = any(a.symbol and a.symbol.owner.endswith(".ArgumentMatchers") for a in call.node.arguments)
    dropped = call.dropped([f"${parameter.old}" for parameter in change.parameters])
    sources = [_source(call, parameter, scope, dropped) for parameter in change.parameters]
    if change.varargs and not sources[-1]:
        sources[-1] = Template("")
    if matchers:
        return [_matcher(call, *pair) for pair in zip(change.parameters, sources, strict=True)]
    return sources


def _source(
    call: Call, parameter: Parameter, scope: Sequence[Variable], dropped: Sequence[Node]
) -> Template | None:
    if parameter.old is not None:
        return _unconverted(call, parameter) or _converted(call, parameter.old, parameter.value)
    fitting = [variable for variable in scope if variable.type.fits(parameter.type)]
    namesakes = [variable for variable in fitting if variable.name == parameter.name]
    # One `int` or `String` is much like another, but a class of the project's says what a value is for.
    is_common = parameter.type.is_primitive or parameter.type.package.startswith("java.lang")
    telling = [] if is_common else fitting
    new = [variable for variable in namesakes or telling if variable.is_new]
    if len(new) == 1:
        return Template(new[0].name)
    if parameter.value or namesakes:
        return parameter.value or Template(parameter.name)
    return _whole_object(telling, dropped)


def _whole_object(variables: Sequence[Variable], dropped: Sequence[Node]) -> Template | None:
    """In the place of several values that were read from it."""
    receivers = (argument.receiver for argument in dropped if argument.receiver)
    reads = Counter(receiver.name for receiver in receivers if receiver.kind == "IDENTIFIER")
    whole = [variable for variable in variables if reads[variable.name] > 1]
    return Template(whole[0].name) if len(whole) == 1 else None


def _converted(call: Call, position: int, conversion: Template | None) -> Template:
    argument = next(iter(call.node.arguments[position:]), None)
    if not conversion or (argument and argument.kind == "NULL_LITERAL"):
        return Template(f"${position}")
    if argument and (argument.is_literal or argument.kind == "NEW_CLASS"):
        return replace(conversion, text=conversion.text.removeprefix(UNLESS_NULL.format(position)))
    return conversion


def _unconverted(call: Call, parameter: Parameter) -> Template | None:
    if not parameter.converts or parameter.old is None or parameter.old >= len(call.node.arguments):
        return None
    argument, text = call.node.arguments[parameter.old], call.file.old.text
    for inner in argument.walk():
        around = f"{text[argument.start : inner.start]} $0 {text[inner.end : argument.end]}"
        if spellings(around) == spellings(parameter.converts.text) and inner.type.fits(parameter.type):
            return Template(call.file[inner])
    return None


def _matcher(call: Call, parameter: Parameter, source: Template | None) -> Template | None:
    """Mockito wants a matcher for every argument, or for none."""
    if parameter.old is not None:
        return None if parameter.value else source
    if source and "$" in source.text:
        return None
    kind = parameter.type.name.capitalize() if parameter.type.is_primitive else ""
    name = "eq" if source else f"any{kind}"
    if not call.file.now.sees("static org.mockito.Mockito.any"):
        call.file.imports.add(f"static {_MATCHERS}.{name}")
    return Template(f"{name}({source.text if source else ''})", source.imports if source else ())


def stub_for(call: Call, parameter: Parameter) -> Template:
    """A method that throws stands for the value, since no expression can."""
    owner = [node for node in call.node.ancestors() if node.kind in CLASSES][-1]
    taken = {member.name for member in owner.type.members if member.is_method}
    name = f"{parameter.name}Value" if parameter.name in taken else parameter.name
    variables = ", ".join(dict.fromkeys(_type_variables(parameter.type)))
    header = f"private static {f'<{variables}> ' * bool(variables)}{call.file.spell(parameter.type)} {name}()"
    call.file.members.setdefault(owner, {})[name] = stub_lines(header)
    return Template(f"{name}()")


def _type_variables(type: Type) -> list[str]:
    return [type.name] if type.kind == "TYPEVAR" else [n for t in type.arguments for n in _type_variables(t)]


def pass_arguments(call: Call, sources: Sequence[Template]) -> bool:
    """The line breaks and comments between the arguments stay."""
    file, nodes, parentheses = call.file, call.node.arguments, call.parentheses
    gaps = [", ", *(file.old.text[left.end : right.start] for left, right in pairwise(nodes))]
    gap_before = {f"${n}": gap for n, gap in enumerate(gaps)}
    passed = ""
    for position, source in enumerate(sources):
        if text := call.expand(source):
            gap = gaps[position] if len(sources) == len(nodes) else gap_before.get(source.text, ", ")
            passed += gap + text if passed else text
    start, end = (nodes[0].start, nodes[-1].end) if nodes else (parentheses.end - 1,) * 2
    return file.replace(
        parentheses, file.old.text[parentheses.start : start] + passed + file.old.text[end : parentheses.end]
    )
