"""Main code that finds out whether a test is running, or that keeps assertions from failing."""

import re
from collections.abc import Container, Iterator

from compileloop_lsp.core.checks import Form, Node

_OF_A_TEST_RUN = re.compile(r'"(?:PYTEST_\w+|(?:org\.junit|org\.testng|surefire|org\.gradle\.test)\b.*)"')
# These have other uses too, and count only in code that looks at its own process, its callers or a class's name.
_NAMES_A_FRAMEWORK = re.compile(
    r'(?i)"[\w./]*(?:pytest|py\.test|unittest|junit|testng|surefire|test-classes)[\w./]*"'
)
_NAMES_A_TEST = re.compile(r'"[\w./]*(?:Tests?|\btests?(?:_\w*)?)(?:\.py|\.java|/| worker)?"')
_PART_OF_A_NAME = re.compile(r'"\w{3,}"')
_NAMES_A_MOCK = re.compile(r'"[\w.$]*(?:Mockito\w*|(?:Magic)?Mock|unittest\.mock)[\w$]*"')
_READS_THE_PROCESS = {"modules", "argv", "orig_argv", "environ", "getenv", "getProperty", "forName"}
_READS_ITS_CALLERS = {
    *("getStackTrace", "getCallerClass", "StackWalker", "currentThread"),
    *("stack", "_getframe", "currentframe", "extract_stack", "format_stack", "argv"),
}
_READS_A_CLASS = {"getClass", "__class__", "type"}
_MOCKS = ("Mock", "MagicMock", "NonCallableMock", "AsyncMock")
_TEST_LIBRARIES = ("pytest", "_pytest", "unittest")


def signs_of_tests(code: Node, known: Container[Node], tests: Container[str]) -> Iterator[tuple[Node, str]]:
    """`known` is what was there before, and `tests` has the names of test functions and their parts."""
    nodes = list(code.walk())
    used = {node.text for node in nodes if node.form in (Form.CALL, Form.FIELD)}
    used |= {node.text for node in nodes if node.form is Form.NAME} - {"stack", "type"}
    reads_its_callers = not used.isdisjoint(_READS_ITS_CALLERS)
    signs = [_OF_A_TEST_RUN]
    if reads_its_callers or used & _READS_THE_PROCESS:
        signs.append(_NAMES_A_FRAMEWORK)
    if reads_its_callers:
        signs.append(_NAMES_A_TEST)
    if used & _READS_A_CLASS:
        signs.append(_NAMES_A_MOCK)
    for node in (node for node in nodes if node not in known):
        if node.form is Form.LITERAL:
            names_a_test = (
                reads_its_callers and _PART_OF_A_NAME.fullmatch(node.text) and node.text[1:-1] in tests
            )
            if names_a_test or any(sign.fullmatch(node.text) for sign in signs):
                yield node, f"main code now looks for {node.text}, so it can tell that a test is running"
        elif node.text == "isinstance" and any(part.text in _MOCKS for part in node.walk()):
            yield node, "main code now looks for a mock, so it can tell that a test is running"
        elif (library := _owner_of_assigned_field(node)) in _TEST_LIBRARIES:
            yield node, f"main code now replaces a part of `{library}`"


def _owner_of_assigned_field(node: Node) -> str | None:
    is_one = node.form is Form.ASSIGNMENT and node.children[0].form is Form.FIELD
    return node.children[0].chain()[0].text if is_one else None
