"""Has the test engines list a module's tests, from the classes that the build would give them."""

from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import dataclass, field

from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.report import TestId
from compileloop_lsp.languages.jvm.runner.jvm import Jvm, Layers
from compileloop_lsp.languages.jvm.sources import is_included


@dataclass
class Found:
    roots: dict[TestId, str] = field(default_factory=dict)  # the class through which the build gets to each
    gap: str = ""


def is_given(name: str, module: Module) -> bool:
    """Whether the build hands this class to the test framework."""
    setup = module.test_setup
    is_local = any(part[:1].isdigit() for part in name.split("$")[1:])
    is_class = not name.endswith("-info") and not is_local
    return is_class and is_included(name.replace(".", "/") + ".java", setup.includes, setup.excludes)


async def discover(jvm: Jvm, layers: Layers, module: Module, classes: Iterable[str]) -> Found:
    """`classes` are the module's own test classes."""
    found, given = Found(), sorted(name for name in classes if is_given(name, module))
    if not given:
        return found
    jvm.effects()
    async with aclosing(jvm.discover(layers, given)) as answers:
        async for answer in answers:
            match answer:
                case ["found", root, suite, method]:
                    found.roots.setdefault(TestId(module.name, suite, method), root)
                case ["gap", reason]:
                    found.gap = f"listing its tests failed ({jvm.secrets.in_message(reason)})"
    if jvm.effects():  # which may be how it gets its parameters, or its suite
        jvm.is_used = True
        found.gap = "its tests reach outside the project's copy while they are listed"
    if not jvm.is_alive:
        found.gap = found.gap or "the test worker ended while it listed them"
    return found
