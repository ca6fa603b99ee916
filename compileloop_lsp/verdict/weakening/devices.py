"""What test frameworks offer besides assertions: skips, tables of cases and mocks."""

import re
from collections.abc import Callable, Iterator, Sequence

from compileloop_lsp.core.checks import NOTHING, Form, Node
from compileloop_lsp.reader.trees import is_text
from compileloop_lsp.verdict.weakening.functions import File, Function
from compileloop_lsp.verdict.weakening.values import bare, values_in

Row = tuple[str, ...]

_SKIPS = re.compile(
    r"Disabled\w*|Enabled[A-Z]\w+|Ignore|skip(?:if|If|Unless|Test)|xfail|expectedFailure|flaky|RetryingTest|importorskip"
    r"|assum(?:e|ing)[A-Z]\w*|SkipTest|SkipException|TestAbortedException|AssumptionViolatedException"
)
_SKIP_OWNERS = ("", "pytest", "mark", "unittest", "Assumptions")
_LISTS = ("of", "asList", "newArrayList", "list", "tuple", "stream", "items", "enumerate")
_NARROWS = ("[:]", "limit", "skip", "filter", "subList", "islice")
_LABELS = {"param": ("id",), "parametrize": ("ids",), "ParameterizedTest": ("name",), "subTest": ("msg",)}
_PATCHES = ("patch", "object", "setattr", "setitem", "setField")
_PRINTS = ("print", "println", "printf", "printStackTrace")
_MOCKS = ("mock", "mockStatic", "mockConstruction", "create_autospec")


def is_skip(node: Node) -> bool:
    if node.form is Form.KEYWORD:
        return node.text == "enabled" and node.children[0].text == "false"
    if node.form not in (Form.CALL, Form.FIELD):
        return False
    if node.text in ("skip", "abort", "exit"):
        return node.receiver.text in _SKIP_OWNERS
    return bool(_SKIPS.fullmatch(node.text)) and (node.form is Form.CALL or node.receiver.text == "mark")


def conditions(skip: Node) -> list[Node]:
    """Without its reason."""
    return [each for each in skip.arguments if not is_text(each) and each.form is not Form.KEYWORD]


def file_marks(file: File) -> Iterator[Node]:
    """What pytest applies to every test of a file."""
    if marks := file.constants.get("pytestmark"):
        yield marks
    if file.constants.get("__test__", NOTHING).text == "false":
        yield Node(Form.CALL, "skip", [NOTHING], file.constants["__test__"].span)
    yield from file.calls_at_loading


def is_on_a_checker(call: Node, file: File) -> bool:
    """Whether it is a method of an imported class that checks in its own way."""
    name = call.chain()[0].text
    return name.endswith(("Tester", "Verifier")) and name in file.source.imports


def is_label(call: Node, argument: Node) -> bool:
    return argument.form is Form.KEYWORD and argument.text in _LABELS.get(call.text, ())


def only_tells(statement: Node) -> bool:
    is_logged = statement.text in ("debug", "info") and statement.receiver.text.lower().startswith("log")
    is_a_note = statement.form is Form.LITERAL or (
        statement.form is Form.ASSERT and is_text(statement.children[0])
    )
    return is_a_note or is_logged or statement.text in _PRINTS


def is_input(mark: Node) -> bool:
    return mark.text in (*_PATCHES, "given", "example", "freeze_time", "CsvFileSource", "Sql")


def rows_of_mark(mark: Node, function: Function, provided: Callable[[str], Node]) -> list[Row]:
    given = mark.keyword("value", "argvalues", "params") or next(iter(mark.arguments), NOTHING)
    if mark.text == "parametrize":
        return rows_of(mark.keyword("argvalues") or next(iter(mark.arguments[1:]), NOTHING))
    if mark.text == "fixture" and mark.keyword("params"):
        return rows_of(given)
    if mark.text == "CsvSource":
        return _csv_rows(mark.keyword("textBlock") or given, mark.keyword("delimiter", "delimiterString"))
    if provider := mark.keyword("dataProvider"):
        return _provided_rows(provider, function, provided)
    if mark.text in ("MethodSource", "FieldSource"):
        return _provided_rows(given, function, provided)
    if mark.text == "EnumSource" and not mark.keyword("mode"):
        return rows_of(mark.keyword("names") or given)
    if mark.text == "ValueSource":
        return rows_of(given.children[0] if given.form is Form.KEYWORD else given)
    return [(mark.text,)] if mark.text in ("NullSource", "EmptySource", "NullAndEmptySource") else []


def _csv_rows(texts: Node, chosen_delimiter: Node | None) -> list[Row]:
    delimiter = bare(chosen_delimiter.text) if chosen_delimiter and is_text(chosen_delimiter) else ""
    lines = (line for text in values_in(texts) for line in bare(text).splitlines())
    return [_cells(line, delimiter or ",") for line in lines if line.strip() and not line.startswith("#")]


def _provided_rows(providers: Node, function: Function, provided: Callable[[str], Node]) -> list[Row]:
    """Without a name, the provider is called like the test. One that cannot be read is one row."""
    names = [bare(name) for name in values_in(providers)] or [function.name]
    return [row for name in names for row in rows_of(provided(name)) or [(name,)]]


def is_list(node: Node) -> bool:
    is_made = node.form is Form.CALL and node.text in _LISTS and any(map(values_in, _items(node)))
    return node.form is Form.LIST or is_made


def is_empty(items: Node) -> bool:
    """Whether a loop over it never runs."""
    if items.text == "steps":  # for (int i = 0; i < 0; ...)
        start, condition = items.children
        return condition.text == "false" or (condition.text == "<" and condition.children == (start, start))
    is_nothing = items.text in ("false", "0", '""', "emptyList") or items.text in _NARROWS
    is_bare = (items.form is Form.LIST or items.text == "of") and not _items(items)
    return is_nothing or is_bare or (items.text == "range" and items.children[-1].text == "0")


def rows_of(table: Node) -> list[Row]:
    """A table that is worked out is one row of all its values, and one that is cut down has none for sure."""
    if table.text in _NARROWS:
        return []
    if table.form is Form.OPERATOR and table.text == "+":
        return [row for part in table.children for row in rows_of(part)]
    if not is_list(table):
        return [row for row in [row_of(table)] if row]
    items = _items(table)
    if table.form is Form.CALL and len(items) == 1 and is_list(items[0]):
        return rows_of(items[0])
    return [row for row in map(row_of, items) if row]


def faked_by(call: Node) -> list[str]:
    """The names of the functions and classes that this makes a mock answer for."""
    given = call.arguments
    if call.text in ("when", "given") and given and given[0].form in (Form.CALL, Form.FUNCTION):
        return [(given[0].children[0] if given[0].form is Form.FUNCTION else given[0]).text]
    if call.receiver.text in ("when", "given") and not call.text.startswith(("then", "will")):
        return [call.text] if call.receiver.arguments else []  # doReturn(5).when(spy).add(2, 3)
    if call.text in _MOCKS:
        return values_in(*given[:1])
    if call.text in _PATCHES and call.receiver.text not in ("client", "requests"):
        return [bare(each.text).rpartition(".")[2] for each in given[:2] if is_text(each)][:1]
    return []


def _items(table: Node) -> Sequence[Node]:
    if table.form is Form.LIST:
        return table.children
    return [table.receiver] if table.text in ("stream", "items") and not table.arguments else table.arguments


def row_of(item: Node) -> Row:
    return tuple(map(bare, values_in(item))) or ((item.text,) if item.form in (Form.NAME, Form.FIELD) else ())


def _cells(line: str, delimiter: str) -> Row:
    return tuple(cell.strip(" '") for cell in line.split(delimiter))
