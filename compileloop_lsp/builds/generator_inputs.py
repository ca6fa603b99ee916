"""Which files a build may have read to generate its sources."""

import re

from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.snapshot import Snapshot, digest_of

_PROSE = (".md", ".adoc")
_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)*")


def sources_behind(layout: Layout, snapshot: Snapshot) -> list[str]:
    """The sources whose classes the generated ones name. A generator such as Querydsl's has read those."""
    sets = [sources for module in layout.modules for sources in (module.main, module.test)]
    named = set[str]()  # as paths below a root, without their suffix
    for path, text in (item for sources in sets for item in sources.generated.items()):
        package = path.split("/")[:-1]
        for parts in (name.split(".") for name in set(_NAME.findall(text))):
            named.add("/".join([*package, parts[0]]))
            named.update("/".join(parts[:end]) for end in range(2, len(parts) + 1))
    roots = {root for sources in sets for root in sources.roots}
    paths = {f"{root}/{name}{layout.source_suffix}".lstrip("/") for root in roots for name in named}
    return sorted(paths & snapshot.files.keys())


def inputs_key(layout: Layout, snapshot: Snapshot, behind: list[str]) -> str:
    """It changes with any file but plain sources, prose and the tests' data. `behind` is from `sources_behind`."""
    roots = [root for module in layout.modules for root in (*module.main.roots, *module.test.roots)]
    test_data = [
        root
        for module in layout.modules
        for root in module.test_setup.resource_roots
        if not module.test.generated and "test" in root.removeprefix(module.folder).split("/")
    ]
    inputs, read = [], set(behind)
    for path, file in sorted(snapshot.files.items()):
        is_source = path.endswith(layout.source_suffix) and any(is_under(path, root) for root in roots)
        if is_source and path not in read:
            inputs += [path] if read else []  # where sources are read, a new one may be too
        elif not path.endswith(_PROSE) and not any(is_under(path, root) for root in test_data):
            inputs += [path, file.digest]
    return digest_of(ascii(inputs).encode())
