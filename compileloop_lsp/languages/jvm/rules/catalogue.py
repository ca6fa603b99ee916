"""All the rules, in their order."""

from compileloop_lsp.languages.jvm.rules import (
    braces,
    calls,
    deleted,
    exceptions,
    flow,
    habits,
    imports,
    literals,
    mismatches,
    modifiers,
    names,
    operators,
    overrides,
    punctuation,
    refactorings,
    skeletons,
    streams,
    switches,
    variables,
)
from compileloop_lsp.languages.jvm.rules.context import skeleton_rule, syntax_rule, typed_rule

SYNTAX_RULES = syntax_rule.in_order(punctuation, braces, literals, habits)
TYPED_RULES = typed_rule.in_order(
    *(habits, imports, names, refactorings, mismatches, operators, calls, streams, exceptions, flow),
    *(deleted, variables, modifiers, overrides, switches, literals, punctuation),
)
SKELETON_RULES = skeleton_rule.in_order(skeletons)
