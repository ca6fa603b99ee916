"""A module, class or function of an installed library, as its signatures. None of its code is run."""

import json
import re
from itertools import islice

from compileloop_lsp.core.outline import Kind, Language
from compileloop_lsp.languages.python.syntax import AskNewer

_ANY_VERSION = (0, 0)
_MOST_LOOKUPS = 12
# For the project's own interpreter. It answers a dotted name with the longest module in it, and that one's source.
_FIND_SOURCE = """
import json, site, sys
from importlib.machinery import PathFinder
site.main()
parts, found, folders = input().split("."), None, None
for count in range(1, len(parts) + 1):
    spec = PathFinder.find_spec(parts[count - 1], folders)
    if not spec:
        break
    found, folders = (count, spec), list(spec.submodule_search_locations or ())
if found and (found[1].origin or "").endswith(".py"):
    with open(found[1].origin, encoding="utf-8", errors="replace") as file:
        print(json.dumps([found[0], bool(folders), file.read()]))
"""
_FROM = re.compile(r"(?m)^[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]+(\([^)]*\)|.*)")


async def library_text(ask: AskNewer, language: Language, name: str) -> str:
    """It follows the imports by which a package passes a name on. Empty for compiled modules."""
    waiting = [name] if re.fullmatch(r"\w+(\.\w+)*", name, re.ASCII) else []
    for full_name in islice(waiting, _MOST_LOOKUPS):  # it grows as it goes
        if not (answer := await ask(_ANY_VERSION, _FIND_SOURCE, full_name)):
            continue
        count, is_package, text = json.loads(answer.splitlines()[-1])
        parts = full_name.split(".")
        module, wanted = parts[:count], parts[count : count + 1]
        outline = language.outline(text)
        if not wanted:
            imports = [text[each.span.start : each.span.end] for each in outline.of_kind(Kind.IMPORT)]
            passed_on = [
                line for line in imports if is_package and line.startswith(("from .", f"from {parts[0]}"))
            ]
            return "\n".join([f"# {full_name}", *passed_on, language.signatures(text, private=False)])
        if members := [member for member in outline.declarations if [member.name] == wanted]:
            code = "\n".join(text[member.span.start : member.span.end] for member in members)
            return f"# {'.'.join(module)}\n{language.signatures(code, private=False)}"
        package = module if is_package else module[:-1]
        waiting += (origin for origin in _origins(text, package, wanted[0]) if origin not in waiting)
    return ""


def _origins(text: str, package: list[str], name: str) -> list[str]:
    """The full names from which a module may have `name`."""
    found = []
    for dots, source, names in _FROM.findall(text):
        above = package[: len(package) + 1 - len(dots)] if dots else []
        own = re.search(rf"(?:(\w+)\s+as\s+)?\b{name}\b(?!\s+as\b)", names)
        if own or names.startswith("*"):
            found.append(".".join(filter(None, [*above, source, (own and own[1]) or name])))
    return found
