"""Lays an edited file's code over the modules that are loaded."""

from __future__ import annotations

import ast
import gc
import sys
from collections.abc import Collection, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType


class Swapper:
    def __init__(self, root: str) -> None:
        self._root = root
        self._functions: dict[str, list[FunctionType]] = {}
        self._originals: dict[str, CodeType] = {}

    def find_functions(self, files: Collection[str]) -> None:
        """Those that exist by now. A module that is imported later gets the new code as a whole."""
        for found in gc.get_objects() if files else ():
            if type(found) is FunctionType and found.__code__.co_filename in files:
                self._functions.setdefault(found.__code__.co_filename, []).append(found)

    def swap(self, file: str, text: str, constant: str | None) -> None:
        code = compile(text, file, "exec", dont_inherit=True)
        pairs = dict(_paired(self.original(file), code))
        for function in self._functions.get(file, ()):
            new = pairs.get(_key(function.__code__))
            if new and new.co_freevars == function.__code__.co_freevars:
                function.__code__ = new
        load = SourceFileLoader.get_code  # for a module that a test imports only now
        patched = lambda loader, name: code if loader.path == file else load(loader, name)  # noqa: E731
        setattr(SourceFileLoader, "get_code", patched)  # noqa: B010
        if constant:
            self._assign(file, text, constant)

    def _assign(self, file: str, text: str, name: str) -> None:
        """Runs a constant's assignment again, and hands the value to the modules that imported it."""
        spaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
        spaces = [space for space in spaces if name in space and self._is_own(space.get("__file__"))]
        for own in (space for space in spaces if space["__file__"] == file):
            holders = [space for space in spaces if space[name] is own[name]]
            for node in ast.parse(text).body:
                targets = getattr(node, "targets", [getattr(node, "target", None)])
                if any(getattr(target, "id", None) == name for target in targets):
                    exec(compile(ast.Module([node], []), file, "exec"), own)
            for space in holders:
                space[name] = own[name]

    def _is_own(self, file: object) -> bool:
        return isinstance(file, str) and file.startswith(self._root)

    def original(self, file: str) -> CodeType:
        if file not in self._originals:
            with open(file, "rb") as stream:
                self._originals[file] = compile(stream.read(), file, "exec", dont_inherit=True)
        return self._originals[file]


def _key(code: CodeType) -> tuple[str, int, bytes]:
    return code.co_name, code.co_firstlineno, code.co_code if code.co_name == "<lambda>" else b""


def _paired(old: CodeType, new: CodeType) -> Iterator[tuple[tuple[str, int, bytes], CodeType]]:
    """Each function of the old code with its new version: the next of the same name in the same place."""
    waiting = [inner for inner in new.co_consts if isinstance(inner, CodeType)]
    for inner in (inner for inner in old.co_consts if isinstance(inner, CodeType)):
        at = next((at for at, other in enumerate(waiting) if other.co_name == inner.co_name), None)
        if at is not None:
            twin = waiting.pop(at)
            yield _key(inner), twin
            yield from _paired(inner, twin)
