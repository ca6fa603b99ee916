"""What the worker stands on: the text from which the layout was learnt, and the jars and tools behind it."""

import re
from collections.abc import Callable, Mapping

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Stamp
from compileloop_lsp.core.roles import grammars_in
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.parts import is_resource
from compileloop_lsp.system.stamps import stamps_of

_PLACEHOLDER = re.compile(rb"\$\{|@[\w.-]+@")
_PROSE = (".md", ".adoc", ".rst")


class Ground:
    def __init__(self, is_described: Callable[[Snapshot], object]) -> None:
        """`is_described` tells whether the stored layout holds for a text's build files."""
        self._is_described = is_described
        self.snapshot: Snapshot | None = None
        self.stamps: dict[str, Stamp] = {}

    def libraries_hold(self) -> bool:
        return stamps_of(self.stamps) == self.stamps

    def take(self, snapshot: Snapshot, stamps: Mapping[str, Stamp]) -> bool:
        """Whether the results that are known still stand on the same jars, tools and settings."""
        is_same = self.libraries_hold()
        self.snapshot, self.stamps = snapshot, {**(self.stamps if is_same else {}), **stamps}
        return is_same

    def bears(self, text: Snapshot, layout: Layout) -> bool:
        """Whether the worker can run this text before a build has."""
        if not (self.snapshot and text.files and layout.modules and self.libraries_hold()):
            return False
        if grammars_in(text) != layout.grammars:
            return False
        others = []
        for path in text.paths_differing_from(self.snapshot):
            module, file = layout.module_of(path), text.files.get(path)
            if module and is_resource(path, module):
                if path in module.test_setup.built_resources or (file and _PLACEHOLDER.search(file.read())):
                    return False  # the build may filter it
            elif not path.endswith((layout.source_suffix, *_PROSE)):
                others.append(path)
        makes_resources = any(module.test_setup.built_resources for module in layout.modules)
        return not others or (not makes_resources and bool(self._is_described(text)))
