"""What the poms tell of how modules bear on each other, beyond their dependencies."""

import re
from xml.etree import ElementTree

from compileloop_lsp.builds.maven.poms import POM
from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.snapshot import Snapshot


class PomWiring:
    def frame(self, snapshot: Snapshot, path: str) -> str | None:
        pom = _parsed(snapshot, path)
        if pom is None or re.search(r"pom|\$", pom.findtext("{*}packaging", "")):
            return None
        for dependencies in pom.findall("{*}dependencies"):
            pom.remove(dependencies)
        return ElementTree.canonicalize(ElementTree.tostring(pom, "unicode"), strip_text=True)

    def helpers(self, snapshot: Snapshot, layout: Layout) -> list[Module]:
        words: set[str] = set()
        poms = (_parsed(snapshot, path) for path in snapshot.files if path.rpartition("/")[2] == POM)
        for pom in (pom for pom in poms if pom is not None):
            for name in ("plugin", "properties", "filters"):
                for settings in pom.iterfind(f".//{{*}}{name}"):
                    words.update(re.findall(r"[\w.-]+", " ".join(settings.itertext())))
        return [m for m in layout.modules if words & {m.name.partition(":")[2], m.folder.rpartition("/")[2]}]


def _parsed(snapshot: Snapshot, path: str) -> ElementTree.Element | None:
    try:
        return ElementTree.fromstring(snapshot.files[path].read())
    except (ValueError, LookupError, ElementTree.ParseError):
        return None
