"""Whether a Java test can get to a source at all, judged by the names of types. In doubt, it can."""

import re
from collections import defaultdict

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot

_TYPE_NAME = re.compile(r"\b[A-Z]\w*")
_DECLARED = re.compile(r"\b(?:class|interface|enum|record)\s+(\w+)")
# What runs code that it does not name: containers, extensions, reflection, other processes and servers.
_FINDS_CODE = re.compile(
    r"@(?!Parameterized|Repeated)\w+Tests?\b|ExtendWith|RunWith|RegisterExtension|Rule\b|Suite\b|\w+Configuration\b"
    r"|forName|loadClass|ClassLoader|ServiceLoader|Context\b|Application\b|Injector|Container|Factory\b|Mappers\b"
    r"|[Ss]can|Process|Socket|Http|archunit|[Rr]eflections"
)


def may_reach(test_path: str, path: str, snapshot: Snapshot, layout: Layout) -> bool:
    sources = {p: snapshot.text(p) for p in snapshot.files if layout.is_main(p) or layout.is_test(p)}
    declaring = defaultdict[str, set[str]](set)
    for source, text in sources.items():
        for name in _DECLARED.findall(text):
            declaring[name].add(source)
    is_generated = any(each.generated for module in layout.modules for each in (module.main, module.test))
    if test_path not in sources or is_generated:
        return True
    reached, waiting = {test_path}, [test_path]
    while waiting:
        text = sources[waiting.pop()]
        named = {source for name in set(_TYPE_NAME.findall(text)) for source in declaring.get(name, ())}
        if path in named or _FINDS_CODE.search(text):
            return True
        waiting += named - reached
        reached |= named
    # A resource may have a library load a class, as a service or a logger's appender.
    own = {name for name, places in declaring.items() if places - reached}
    roots = tuple(f"{root}/" for module in layout.modules for root in module.test_setup.resource_roots)
    resources = (file.read().decode("latin-1") for p, file in snapshot.files.items() if p.startswith(roots))
    return any(own.intersection(re.findall(r"[a-z]\.([A-Z]\w*)", text)) for text in resources)
