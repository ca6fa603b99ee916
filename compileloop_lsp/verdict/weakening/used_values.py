"""The values that the tests of one snapshot use."""

import re
from functools import cache, cached_property

from compileloop_lsp.core.checks import Form
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict.weakening.cases import Case
from compileloop_lsp.verdict.weakening.samples import ORDINARY_ANSWERS, telling


class UsedValues:
    """It `contains` the names of the tests, and any part of one."""

    def __init__(self, snapshot: Snapshot, layout: Layout, language: Language) -> None:
        self._snapshot, self._layout, self._language = snapshot, layout, language
        self._values_in = cache(self._values_of_tests)

    def __contains__(self, name: object) -> bool:
        paths = (path for path, text in self._texts.items() if str(name) in text)
        sources = (self._language.tests(self._texts[path]) for path in paths)
        return any(each.is_test and str(name) in each.name for source in sources for each in source.functions)

    def have(self, case: Case) -> bool:
        return self.use_together(telling(case.inputs) | (set(case.answer or ()) - ORDINARY_ANSWERS))

    def have_an_input_of(self, case: Case) -> bool:
        inputs = (telling(pin.values) for pin in case.pins)
        return any(map(self.use_together, filter(None, inputs)))

    @cached_property
    def strings(self) -> str:
        """A line each."""
        values = {value for path in self._texts for own in self._values_in(path) for value in own}
        return "\n".join(value for value in values if value.startswith('"'))

    def use_together(self, values: set[str]) -> bool:
        words = re.findall(r"[A-Za-z]{2,}|(?<!\d)\d", " ".join(values))  # long numbers may have separators
        paths = (path for path, text in self._texts.items() if all(word in text for word in words))
        return any(values <= own for path in paths for own in self._values_in(path))

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {
            path: self._snapshot.text(path) for path in filter(self._layout.is_test, self._snapshot.files)
        }

    def _values_of_tests(self, path: str) -> list[set[str]]:
        """Of each function: what it calls, and its literals with those of its table and of the constants it names."""
        source, found = self._language.tests(self._texts[path]), []
        shared = {each.children[0]: each for each in source.statements if each.form is Form.ASSIGNMENT}
        for function in source.functions:
            nodes = [node for part in (*function.marks, function.body) for node in part.walk()]
            nodes += [part for name in shared.keys() & nodes for part in shared[name].walk()]
            literals = {node.text for node in nodes if node.form is Form.LITERAL}
            cells = {cell.strip(" '") for row in literals for cell in re.split(r"[,|\n]", row.strip('"'))}
            calls = {node.text for node in nodes if node.form is Form.CALL}
            found.append(literals | cells | {f'"{cell}"' for cell in cells} | calls)
        return found
