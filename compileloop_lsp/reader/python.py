"""Python: which functions pytest takes for tests by its usual names, and what the code says."""

import inspect
from collections.abc import Iterator
from functools import partial, reduce

import tree_sitter
import tree_sitter_python
from tree_sitter import Node as Syntax

from compileloop_lsp.core.checks import NOTHING, Class, Declaration, Form, Node, Source
from compileloop_lsp.reader.trees import Reader, children_of, from_name, joined, own, span_of, unescaped

_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_Placed = tuple[Class | None, Syntax, Syntax]


class PythonReader(Reader):
    grammar = tree_sitter.Language(tree_sitter_python.language())

    def source(self) -> Source:
        placed = list(self._placed(self._root, None))
        imports = dict(
            name for _, each, _ in placed if each.type in _IMPORTS for name in self._imported(each)
        )
        # Of two with one name, Python keeps the later.
        functions = {
            (owner and owner.names, self.name(syntax)): self._declaration(syntax, whole, owner)
            for owner, syntax, whole in placed
            if syntax.type == "function_definition"
        }
        classes = [owner for owner, syntax, _ in placed if owner and syntax.type == "class_definition"]
        others = [syntax for _, syntax, _ in placed if not syntax.type.endswith(("_definition", *_IMPORTS))]
        return Source(
            "", imports, classes, [*functions.values()], lambda: list(map(self.node, others)), self.is_whole
        )

    @staticmethod
    def emptied(head: str, length: int) -> str:
        return (head.removesuffix(":") + ":0").ljust(length)[:length]

    def _placed(self, block: Syntax | None, owner: Class | None) -> Iterator[_Placed]:
        """Each statement with its class, and again with its decorators. A class comes with itself."""
        for statement in children_of(block):
            syntax = statement.child_by_field_name("definition") or statement
            if syntax.type != "class_definition":
                yield owner, syntax, statement
                continue
            name = self.name(syntax)
            parents = tuple(parent.text for parent in self.parts(syntax.child_by_field_name("superclasses")))
            is_collected = name.startswith("Test") or any("TestCase" in parent for parent in parents)
            names, runs = (*(owner.names if owner else ()), name), is_collected and (not owner or owner.runs)
            found = Class(names, from_name(syntax), parents, self._marks(statement), runs)
            yield found, syntax, statement
            yield from self._placed(syntax.child_by_field_name("body"), found)

    def _imported(self, syntax: Syntax) -> Iterator[tuple[str, str]]:
        module = self.name(syntax, "module_name")
        if children_of(syntax, "wildcard_import"):
            yield f"{module}.*", f"{module}.*"
        for each in syntax.children_by_field_name("name"):
            name = self.name(each) or self.text(each)
            yield self.name(each, "alias") or name, f"{module}.{name}" if module else name

    def _declaration(self, syntax: Syntax, whole: Syntax, owner: Class | None) -> Declaration:
        name, marks, parameters = self.name(syntax), self._marks(whole), dict(self._parameters(syntax))
        is_test = name.startswith("test") and not any("fixture" in mark.text for mark in marks)
        is_public, read_body = not name.startswith("_"), partial(self.part, syntax, "body")
        return Declaration(
            owner, name, from_name(syntax), span_of(whole), parameters, marks, is_test, is_public, read_body
        )

    def _parameters(self, syntax: Syntax) -> Iterator[tuple[str, Node | None]]:
        for parameter in children_of(syntax.child_by_field_name("parameters")):
            name = self.name(parameter) or self.text(parameter).partition(":")[0].strip()
            default = parameter.child_by_field_name("value")
            if name.startswith("*") and name != "*":
                yield name.lstrip("*"), Node(Form.LIST)
            elif name not in ("self", "cls", "*", "/"):
                yield name, self.node(default) if default else None

    def _marks(self, syntax: Syntax) -> tuple[Node, ...]:
        marks = map(self._inner, children_of(syntax, "decorator"))
        return tuple(Node(Form.CALL, mark.text, mark.children or [NOTHING], mark.span) for mark in marks)

    def _on_call(self, syntax: Syntax) -> Node:
        called, given = self.part(syntax, "function"), syntax.child_by_field_name("arguments")
        arguments = self.parts(given) if given and given.type == "argument_list" else [self.node(given)]
        if called.form in (Form.NAME, Form.FIELD):
            return self.made(Form.CALL, syntax, called.text, own(called.receiver), *arguments)
        return self.made(Form.CALL, syntax, "__call__", called, *arguments)

    def _on_attribute(self, syntax: Syntax) -> Node:
        return self._member(syntax, self.part(syntax, "object"), self.name(syntax, "attribute"))

    def _on_keyword_argument(self, syntax: Syntax) -> Node:
        return self.made(Form.KEYWORD, syntax, self.name(syntax), self.part(syntax, "value"))

    def _on_subscript(self, syntax: Syntax) -> Node:
        return self.made(
            Form.OPERATOR, syntax, "[:]" if children_of(syntax, "slice") else "[]", *self.parts(syntax)
        )

    def _on_conditional_expression(self, syntax: Syntax) -> Node:
        return self.made(Form.OPERATOR, syntax, "?:", *self.parts(syntax))

    def _on_string(self, syntax: Syntax) -> Node:
        start, pieces = self.text(syntax.child(0)), children_of(syntax, "string_content", "interpolation")
        content = "".join(self.text(each) if each.type == "string_content" else "{}" for each in pieces)
        content = inspect.cleandoc(content.replace("\r", "")) if start.endswith(('"""', "'''")) else content
        literal = self._string(syntax, content if "r" in start.lower() else unescaped(content))
        inserted = [self.part(each, "expression") for each in pieces if each.type == "interpolation"]
        return self.made(Form.OPERATOR, syntax, "%", literal, *inserted) if inserted else literal

    def _on_concatenated_string(self, syntax: Syntax) -> Node:
        pieces = self.parts(syntax)
        literal = reduce(joined, (piece.children[0] if piece.children else piece for piece in pieces))
        inserted = [value for piece in pieces for value in piece.children[1:]]
        return self.made(Form.OPERATOR, syntax, "%", literal, *inserted) if inserted else literal

    def _on_assignment(self, syntax: Syntax) -> Node:
        return self.made(Form.ASSIGNMENT, syntax, "", self.part(syntax, "left"), self.part(syntax, "right"))

    def _on_augmented_assignment(self, syntax: Syntax) -> Node:
        return self.made(Form.ASSIGNMENT, syntax, "", self.part(syntax, "left"), self._operation(syntax))

    def _on_as_pattern(self, syntax: Syntax) -> Node:
        return self.node(syntax.named_child(0))

    def _on_lambda(self, syntax: Syntax) -> Node:
        parameters = (Node(Form.NAME, name) for name, _ in self._parameters(syntax))
        return self.made(Form.FUNCTION, syntax, self.name(syntax), self.part(syntax, "body"), *parameters)

    def _on_if_statement(self, syntax: Syntax) -> Node:
        return self.made(Form.IF, syntax, "", *self.parts(syntax))

    def _on_match_statement(self, syntax: Syntax) -> Node:
        return self.made(
            Form.IF, syntax, "", self.part(syntax, "subject"), *self.part(syntax, "body").children
        )

    def _on_for_statement(self, syntax: Syntax) -> Node:
        loop = self.made(
            Form.LOOP, syntax, "", *(self.part(syntax, each) for each in ("left", "right", "body"))
        )
        otherwise = syntax.child_by_field_name("alternative")
        return self.made(Form.BLOCK, syntax, "", loop, self.node(otherwise)) if otherwise else loop

    def _on_try_statement(self, syntax: Syntax) -> Node:
        return self.made(Form.TRY, syntax, "", *self.parts(syntax))

    def _on_except_clause(self, syntax: Syntax) -> Node:
        *named, body = self.parts(syntax) or [NOTHING]
        caught = named[0].children if named and named[0].form is Form.LIST else named
        return self.made(
            Form.CATCH, syntax, "", Node(Form.LIST, "", caught or [Node(Form.NAME, "BaseException")]), body
        )

    def _on_with_statement(self, syntax: Syntax) -> Node:
        items = [item for clause in children_of(syntax, "with_clause") for item in self.parts(clause)]
        return self.made(Form.WITH, syntax, "", *items, self.part(syntax, "body"))

    def _on_import_statement(self, syntax: Syntax) -> Node:
        return NOTHING

    _on_import_from_statement = _on_import_statement
    _on_function_definition = _on_lambda
    _on_elif_clause = _on_if_statement
    _on_await = _on_else_clause = _on_with_item = _on_decorated_definition = Reader._inner
    _on_list = _on_tuple = _on_set = _on_dictionary = _on_pair = Reader._list
    _on_expression_list = _on_pattern_list = _on_tuple_pattern = Reader._list
    _on_binary_operator = _on_unary_operator = _on_boolean_operator = Reader._operation
    _on_not_operator = _on_comparison_operator = Reader._operation
    _on_integer = _on_float = Reader._number
    _on_none = Reader._null
    _on_yield = Reader._jump
    _on_raise_statement = Reader._throw
