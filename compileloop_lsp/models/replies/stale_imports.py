"""Removes the imports that a reply leaves without a use. A reply that holds only members cannot say that."""

from compileloop_lsp.core.outline import Kind, Language, Member
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.text import Span, without
from compileloop_lsp.models.sources import WORD, Sources, stem_of


def without_stale_imports(patch: Patch, sources: Sources) -> Patch:
    """An import that had no use before stays, as does one that another file may take from this one."""
    texts, language = {}, sources.language
    for file in patch.files:
        if not file.before or file.is_deletion or file.old_path not in sources.paths:
            continue
        unused = _words(file.before, language) - _words(file.after, language)
        text = file.after
        for member in reversed(_imports(text, language)):
            if member.name in unused and not _is_passed_on(member.name, file.old_path, sources):
                texts[file.path] = text = without(text, member.span)
    return patch.then(Patch.from_texts(patch.apply(sources.task.snapshot), texts)) if texts else patch


def _imports(text: str, language: Language) -> list[Member]:
    return language.outline(text).of_kind(Kind.IMPORT)


def _words(text: str, language: Language) -> set[str]:
    """Outside the imports. Comments count, since documentation may link to a name."""
    gaps, start = [], 0
    for member in _imports(text, language):
        gaps.append(Span(start, member.span.start))
        start = member.span.end
    return {
        word for gap in (*gaps, Span(start, len(text))) for word in WORD.findall(text, gap.start, gap.end)
    }


def _is_passed_on(name: str, path: str, sources: Sources) -> bool:
    """In Python an import is also a name of its module."""
    if not sources.language.has_top_level_code:
        return False
    module = stem_of(path)
    others = (sources.text(other) for other in sources.paths if other != path)
    return module == "__init__" or any(name in text and module in text for text in others)
