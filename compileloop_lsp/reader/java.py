"""Java: which methods JUnit and TestNG take for tests, and what the code says."""

import inspect
import re
from collections.abc import Iterator, Mapping
from functools import partial

import tree_sitter
import tree_sitter_java
from tree_sitter import Node as Syntax

from compileloop_lsp.core.checks import NOTHING, Class, Declaration, Form, Node, Source
from compileloop_lsp.reader.trees import Reader, children_of, from_name, own, span_of, unescaped

# Projects compose annotations of their own, and name them as JUnit does.
TEST_MARK = re.compile(r"(?!Before|After)\w*Test|TestFactory|TestTemplate|Theory|Property")
_TESTNG_SET_UP = ("Before", "After", "DataProvider", "Factory")
_CLASSES = tuple(
    f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")
)
_METHODS = ("method_declaration", "constructor_declaration")


class JavaReader(Reader):
    grammar = tree_sitter.Language(tree_sitter_java.language())

    def source(self) -> Source:
        package = "".join(self._full_name(each) for each in children_of(self._root, "package_declaration"))
        names = map(self._full_name, children_of(self._root, "import_declaration"))
        imports = {name if name.endswith("*") else name.rpartition(".")[2]: name for name in names}
        classes = list(self._classes(self._root, None))
        functions = [
            self._declaration(member, owner, imports)
            for owner, syntax in classes
            for member in _members(syntax)
            if member.type in _METHODS
        ]
        others = [
            member
            for _, syntax in classes
            for member in _members(syntax)
            if member.type not in (*_METHODS, *_CLASSES)
        ]
        owners = [owner for owner, _ in classes]
        return Source(
            package, imports, owners, functions, lambda: list(map(self.node, others)), self.is_whole
        )

    @staticmethod
    def emptied(head: str, length: int) -> str:
        return (head + "{}").ljust(length)[:length]

    def _classes(self, around: Syntax, outer: Class | None) -> Iterator[tuple[Class, Syntax]]:
        for syntax in _members(around) if outer else children_of(around):
            if syntax.type not in _CLASSES:
                continue
            marks = self._marks(syntax)
            is_reached = not outer or (outer.runs and any(mark.text == "Nested" for mark in marks))
            is_concrete = syntax.type in ("class_declaration", "record_declaration")
            runs = is_reached and is_concrete and "abstract" not in _modifiers(syntax)
            names = (*(outer.names if outer else ()), self.name(syntax))
            found = Class(names, from_name(syntax), tuple(self._parents(syntax)), marks, runs)
            yield found, syntax
            yield from self._classes(syntax, found)

    def _parents(self, syntax: Syntax) -> Iterator[str]:
        for clause in children_of(syntax, "superclass", "super_interfaces", "extends_interfaces"):
            lists = children_of(clause, "type_list") or [clause]
            yield from map(self._simple_name, children_of(lists[0]))

    def _declaration(self, syntax: Syntax, owner: Class, imports: Mapping[str, str]) -> Declaration:
        name, marks, modifiers = self.name(syntax), self._marks(syntax), _modifiers(syntax)
        parameters = dict(self._parameters(syntax))
        is_test = any(TEST_MARK.fullmatch(mark.text) for mark in marks)
        if "public" in modifiers and self.name(syntax, "type") == "void" and not is_test:
            if any(each.startswith("org.testng") for each in imports.values()):
                is_set_up = any(mark.text.startswith(_TESTNG_SET_UP) for mark in marks)
                is_test = any(mark.text == "Test" for mark in owner.marks) and not is_set_up
            elif name.startswith("test") and not parameters:  # JUnit 3, whose class may be a grandparent
                is_test = any("TestCase" in parent for parent in owner.parents)
        is_test = is_test and modifiers.isdisjoint(("private", "static"))
        is_public, read_body = "public" in modifiers, partial(self.part, syntax, "body")
        return Declaration(
            owner, name, from_name(syntax), span_of(syntax), parameters, marks, is_test, is_public, read_body
        )

    def _parameters(self, syntax: Syntax) -> Iterator[tuple[str, Node | None]]:
        for parameter in children_of(syntax.child_by_field_name("parameters")):
            if parameter.type == "spread_parameter":
                yield self.name(children_of(parameter)[-1]), Node(Form.LIST)
            else:
                yield self.name(parameter) or self.text(parameter), None

    def _marks(self, syntax: Syntax) -> tuple[Node, ...]:
        return tuple(mark for modifiers in children_of(syntax, "modifiers") for mark in self.parts(modifiers))

    def _full_name(self, syntax: Syntax) -> str:
        return ".".join("".join(self.text(part).split()) for part in children_of(syntax))

    def _simple_name(self, syntax: Syntax | None) -> str:
        return self.text(syntax).partition("<")[0].rpartition(".")[2].strip()

    def _arguments(self, syntax: Syntax) -> list[Node]:
        return self.parts(syntax.child_by_field_name("arguments"))

    def _on_annotation(self, syntax: Syntax) -> Node:
        name = self._simple_name(syntax.child_by_field_name("name"))
        return self.made(Form.CALL, syntax, name, NOTHING, *self._arguments(syntax))

    def _on_element_value_pair(self, syntax: Syntax) -> Node:
        return self.made(Form.KEYWORD, syntax, self.name(syntax, "key"), self.part(syntax, "value"))

    def _on_method_invocation(self, syntax: Syntax) -> Node:
        receiver = own(self.part(syntax, "object"))
        return self.made(Form.CALL, syntax, self.name(syntax), receiver, *self._arguments(syntax))

    def _on_object_creation_expression(self, syntax: Syntax) -> Node:
        name = self._simple_name(syntax.child_by_field_name("type"))
        members = [member for body in children_of(syntax, "class_body") for member in self.parts(body)]
        return self.made(Form.CALL, syntax, name, NOTHING, *self._arguments(syntax), *members)

    def _on_method_reference(self, syntax: Syntax) -> Node:
        call = self.made(Form.CALL, syntax, self.text(syntax.children[-1]), own(self.parts(syntax)[0]))
        return self.made(Form.FUNCTION, syntax, "", call)

    def _on_lambda_expression(self, syntax: Syntax) -> Node:
        names = [name for name, _ in self._parameters(syntax)] or [self.name(syntax, "parameters")]
        parameters = (Node(Form.NAME, name) for name in names if name.isidentifier())
        return self.made(Form.FUNCTION, syntax, self.name(syntax), self.part(syntax, "body"), *parameters)

    def _on_field_access(self, syntax: Syntax) -> Node:
        return self._member(syntax, self.part(syntax, "object"), self.name(syntax, "field"))

    def _on_class_literal(self, syntax: Syntax) -> Node:
        name = self.made(Form.NAME, syntax, self._simple_name(syntax.named_child(0)))
        return self.made(Form.FIELD, syntax, "class", name)

    def _on_type_identifier(self, syntax: Syntax) -> Node:
        return self.made(Form.NAME, syntax, self._simple_name(syntax))

    def _on_cast_expression(self, syntax: Syntax) -> Node:
        return self.part(syntax, "value")

    def _on_array_creation_expression(self, syntax: Syntax) -> Node:
        values = syntax.child_by_field_name("value")
        return self.node(values) if values else self._other(syntax)

    def _on_array_access(self, syntax: Syntax) -> Node:
        return self.made(Form.OPERATOR, syntax, "[]", *self.parts(syntax))

    def _on_ternary_expression(self, syntax: Syntax) -> Node:
        return self.made(Form.OPERATOR, syntax, "?:", *self.parts(syntax))

    def _on_instanceof_expression(self, syntax: Syntax) -> Node:
        return self.made(Form.CALL, syntax, "isinstance", NOTHING, *self.parts(syntax)[:2])

    def _on_string_literal(self, syntax: Syntax) -> Node:
        written = self.text(syntax)
        content = inspect.cleandoc(written[3:-3].replace("\r", "")) if written[:3] == '"""' else written[1:-1]
        return self._string(syntax, unescaped(content))

    def _on_local_variable_declaration(self, syntax: Syntax) -> Node:
        variables = [self.node(each) for each in syntax.children_by_field_name("declarator")]
        return variables[0] if len(variables) == 1 else self.made(Form.BLOCK, syntax, "", *variables)

    def _on_variable_declarator(self, syntax: Syntax) -> Node:
        if not (name := syntax.child_by_field_name("name")):
            return self._inner(syntax)  # a resource that was made earlier
        return self.made(Form.ASSIGNMENT, syntax, "", self.node(name), self.part(syntax, "value"))

    def _on_assignment_expression(self, syntax: Syntax) -> Node:
        value = (
            self.part(syntax, "right") if self.name(syntax, "operator") == "=" else self._operation(syntax)
        )
        return self.made(Form.ASSIGNMENT, syntax, "", self.part(syntax, "left"), value)

    def _on_if_statement(self, syntax: Syntax) -> Node:
        return self.made(Form.IF, syntax, "", *self.parts(syntax))

    def _on_switch_expression(self, syntax: Syntax) -> Node:
        branches = self.parts(syntax.child_by_field_name("body"))
        return self.made(Form.IF, syntax, "", self.part(syntax, "condition"), *branches)

    def _on_enhanced_for_statement(self, syntax: Syntax) -> Node:
        return self.made(
            Form.LOOP, syntax, "", *(self.part(syntax, each) for each in ("name", "value", "body"))
        )

    def _on_for_statement(self, syntax: Syntax) -> Node:
        start = self.part(syntax, "init")
        variable = start.children[0] if start.form is Form.ASSIGNMENT else NOTHING
        steps = self.made(Form.OTHER, syntax, "steps", start, self.part(syntax, "condition"))
        return self.made(Form.LOOP, syntax, "", variable, steps, self.part(syntax, "body"))

    def _on_try_statement(self, syntax: Syntax) -> Node:
        resources = self.parts(syntax.child_by_field_name("resources"))
        body = self.made(Form.BLOCK, syntax, "", *resources, *self.part(syntax, "body").children)
        clauses = map(self.node, children_of(syntax, "catch_clause", "finally_clause"))
        return self.made(Form.TRY, syntax, "", body, *clauses)

    def _on_catch_clause(self, syntax: Syntax) -> Node:
        parameters = children_of(syntax, "catch_formal_parameter")
        caught = [
            name for p in parameters for each in children_of(p, "catch_type") for name in self.parts(each)
        ]
        return self.made(Form.CATCH, syntax, "", Node(Form.LIST, "", caught), self.part(syntax, "body"))

    _on_marker_annotation = _on_annotation
    _on_method_declaration = _on_lambda_expression
    _on_scoped_type_identifier = _on_generic_type = _on_this = _on_type_identifier
    _on_character_literal = _on_string_literal
    _on_field_declaration = _on_constant_declaration = _on_local_variable_declaration
    _on_resource = _on_enum_constant = _on_variable_declarator
    _on_constructor_body = Reader._on_block
    _on_array_initializer = _on_element_value_array_initializer = Reader._list
    _on_binary_expression = _on_unary_expression = Reader._operation
    _on_decimal_integer_literal = _on_hex_integer_literal = _on_octal_integer_literal = Reader._number
    _on_binary_integer_literal = _on_decimal_floating_point_literal = Reader._number
    _on_null_literal = Reader._null
    _on_throw_statement = Reader._throw


def _members(syntax: Syntax) -> list[Syntax]:
    members = children_of(syntax.child_by_field_name("body"))
    if members and members[-1].type == "enum_body_declarations":
        return members[:-1] + children_of(members[-1])
    return members


def _modifiers(syntax: Syntax) -> set[str]:
    return {word.type for modifiers in children_of(syntax, "modifiers") for word in modifiers.children}
