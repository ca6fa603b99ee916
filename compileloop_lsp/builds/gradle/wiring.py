"""What the build scripts tell of how projects bear on each other, beyond their dependencies."""

import re

from compileloop_lsp.builds.gradle import projects
from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.snapshot import Snapshot

# A script is a program, so only a line that can do nothing else counts as a dependency.
_LITERAL = r"""(?:'[\w.:@+-]+'|"[\w.:@+-]+")"""
_NOTATION = rf"(?:{_LITERAL}|(?:libs|projects)(?:\.\w+)+|project\({_LITERAL}\))"
_DEPENDENCY = re.compile(
    r"(?m)^[ \t]*(?:api|annotationProcessor|(?:testI|i)mplementation|(?:testC|c)ompileOnly|(?:testR|r)untimeOnly)"
    rf"(?:[ \t]+{_NOTATION}|\({_NOTATION}\))[ \t]*\r?\n"
)
_EMPTY_BLOCK = re.compile(r"(?m)^dependencies\s*\{\s*\}")
_NAMES_A_PROJECT = re.compile(
    r"""['"]((?::[\w.-]+)+)|[pP]roject\(\s*['"]([\w.:-]+)|\bprojects((?:\.\w+)+)|['"](\w[\w.-]*)/|\.\./([\w./-]+)"""
    r"""|(?:root|Root)\w*(?:Dir)?\}?/([\w./-]+)"""
)


class ScriptWiring:
    def frame(self, snapshot: Snapshot, path: str) -> str | None:
        if "/" not in path:  # the root's may hand its dependencies to all projects
            return None
        return "\n".join(filter(str.strip, _without_dependencies(snapshot.text(path)).splitlines()))

    def helpers(self, snapshot: Snapshot, layout: Layout) -> list[Module]:
        words: set[str] = set()
        for path in snapshot.files:
            is_logic = path.endswith(projects.SCRIPTS) or path.startswith(("buildSrc/", "build-logic/"))
            if is_logic and not path.endswith((*projects.SETTINGS, ".jar")):
                for found in _NAMES_A_PROJECT.findall(_without_dependencies(snapshot.text(path))):
                    words.update(map(_plain, re.split(r"[:/.]", "".join(found))))
        words.discard("")
        return [m for m in layout.modules if words & {_last_word(m.address), _last_word(m.folder)}]


def _without_dependencies(script: str) -> str:
    return _EMPTY_BLOCK.sub("", _DEPENDENCY.sub("", script))


def _last_word(path: str) -> str:
    return _plain(re.split(r"[:/.]", path)[-1])


def _plain(name: str) -> str:
    """Scripts may write `my-core` as `myCore`."""
    return re.sub(r"[-_]", "", name).lower()
