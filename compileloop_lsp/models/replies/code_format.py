"""The `code` reply format: the model writes code, and the patch is computed."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.outline import Kind, Member, Outline, walk, words_of
from compileloop_lsp.core.patch import Edit, FileChange, Patch, apply_edits
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.text import Span, newline_of
from compileloop_lsp.models.context import Context
from compileloop_lsp.models.replies.code_blocks import Block, code_blocks, refuse_ellipses
from compileloop_lsp.models.replies.fragment import place_fragment
from compileloop_lsp.models.replies.members import FileEditor, Written
from compileloop_lsp.models.replies.refusal import did_not_apply, invalid
from compileloop_lsp.models.sources import WORD, Sources, stem_of


@dataclass(frozen=True)
class _Home:
    path: str
    member: Member


def patch_from_code(reply: str, context: Context, sources: Sources) -> Patch:
    """All of the reply's changes, or RefusedReplyError. The caller still owes the patch its policy check."""
    blocks = code_blocks(reply, sources.language)
    for block in blocks:
        refuse_ellipses(block, sources.language)
    placer = _Placer(context, sources)
    loose = [block for block in blocks if not placer.place_declarations(block)]
    # Beside whole members, loose lines only quote or explain them.
    if loose and not placer.has_changes:
        placer.place_loose(loose)
    if patch := placer.patch():
        return patch
    raise invalid("the reply changes nothing: its code is the same as the broken code")


class _Placer:
    def __init__(self, context: Context, sources: Sources) -> None:
        self._context = context
        self._sources = sources
        self._language = sources.language
        self._first = context.suspects[0]
        self._edits = defaultdict[str, list[Edit]](list)
        self._imports: list[tuple[Written, list[str]]] = []  # each with the files of its block
        self._captioned = cache(self._files_in_caption)  # asked for each of a block's members
        self._new_types: dict[str, str] = {}
        self._restated: dict[str, Outline] = {}  # files that the reply gives from their first line

    @property
    def has_changes(self) -> bool:
        return any(self._edits.values())

    def place_declarations(self, block: Block) -> bool:
        """False if the block is something else."""
        outline = self._language.outline(block.code)
        written = [Written(block.code, member) for member in outline.declarations]
        if self._restates_script(outline):
            whole = Span(0, len(self._sources.text(self._first.path).rstrip()))
            editor = FileEditor(self._sources, self._first.path)
            self._edits[self._first.path] += editor.rewrite(whole, block.code.strip("\n").rstrip())
            return True
        is_loose = outline.has_statements or not outline.is_balanced
        has_bodies = any(new.member.has_body for new in written)
        if not has_bodies and (is_loose or any(self._is_local(new, block) for new in written)):
            self._imports += ((Written(block.code, member), []) for member in outline.of_kind(Kind.IMPORT))
            return False
        if is_loose and not self._is_whole(written, outline):
            return False
        # A small model may repeat itself to its limit.
        once_each = {new.code: new for new in written}.values()
        paths = [path for new in once_each if (path := self._place(new, block, outline))]
        self._imports += ((Written(block.code, member), paths) for member in outline.of_kind(Kind.IMPORT))
        if paths and outline.of_kind(Kind.NAMESPACE):
            self._restated[paths[0]] = outline
            self._mend_namespace(paths[0], Written(block.code, outline.of_kind(Kind.NAMESPACE)[0]))
        return True

    def place_loose(self, blocks: list[Block]) -> None:
        placed = False
        for block in blocks:
            head = self._language.outline(block.code).of_kind(Kind.IMPORT, Kind.NAMESPACE)
            code = block.code[head[-1].span.end :] if head else block.code
            edits = place_fragment(code, self._context.suspects, self._sources)
            placed = placed or edits is not None
            for edit in edits or ():
                self._edits[edit.path].append(edit)
        if not placed and not self._imports:
            raise invalid("the reply's code is no complete member, and resembles no lines of the broken code")

    def patch(self) -> Patch:
        texts = {}
        for path in dict.fromkeys([self._first.path, *self._edits]):
            edits = self._distinct(self._edits[path])
            try:
                texts[path] = self._with_imports(path, apply_edits(self._sources.text(path), edits))
            except PatchError:
                raise did_not_apply(
                    f"the reply gives two versions of the same code in {path}; give one"
                ) from None
        return Patch.from_texts(self._sources.task.snapshot, texts | self._new_files(texts))

    def _restates_script(self, outline: Outline) -> bool:
        """Whether this is all of a file whose problem lies outside its members."""
        if not self._language.has_top_level_code or self._first.member or self._first.span.start:
            return False
        old = {member.name for member in self._sources.outline(self._first.path).declarations}
        is_shown = self._first.span.end == len(self._sources.text(self._first.path))
        return is_shown and bool(old) and old <= {member.name for member in outline.declarations}

    def _is_whole(self, written: list[Written], outline: Outline) -> bool:
        """Whether a block with broken braces or stray words still consists of members."""
        code = written[-1].code
        if written[-1].member.kind is Kind.TYPE:  # its own last brace may be missing, but no other
            inner = written[-1].member.members
            code = written[-1].text[inner[-1].span.start : inner[-1].span.end] if inner else ""
        return outline.is_balanced or self._language.outline(code).is_balanced

    def _is_local(self, new: Written, block: Block) -> bool:
        return new.member.may_be_local and not self._same_signature(new, block)

    def _place(self, new: Written, block: Block, outline: Outline) -> str | None:
        """Returns the file that it went to."""
        homes = self._same_signature(new, block)
        if new.member.kind is Kind.TYPE:
            homes = self._types_named(new, block, outline) or homes
        if home := self._only(homes, new) or self._changed_signature(new, outline):
            self._edits[home.path] += FileEditor(self._sources, home.path).replace(home.member, new)
            return home.path
        is_free = self._language.has_top_level_code and not new.member.parameters
        if new.member.kind is Kind.TYPE and not new.member.is_private and not is_free:
            head = new.text[: outline.declarations[0].doc_start]  # its package and imports
            self._new_types[new.member.name] = head + new.text[new.member.doc_start : new.member.span.end]
            return None
        path = next(iter(self._captioned(block)), self._first.path)
        file = self._sources.outline(path)
        around = file.around(self._first.span.start) if path == self._first.path else []
        owner = next((m for m in reversed(file.declarations[:1] + around) if m.kind is Kind.TYPE), None)
        editor = FileEditor(self._sources, path)
        if editor.wants(new):
            self._edits[path] += [editor.add_above(around, new) if is_free else editor.add(owner, new)]
        return path

    def _files_in_caption(self, block: Block) -> list[str]:
        """The files that are named just above the block, or in a comment that opens it."""
        comments = [token.text for token in self._language.tokens(block.code)[:1] if token.is_comment]
        caption = " ".join([block.caption, *comments])
        named = [path for path in self._sources.mentioned_in(caption) if file_name(path) in caption]
        return [path for path in named if path in caption] or named

    def _same_signature(self, new: Written, block: Block) -> list[_Home]:
        suspects = [_Home(region.path, region.member) for region in self._context.suspects if region.member]
        shown = [region.path for region in self._context.suspects]
        for homes in (
            self._homes(list(filter(self._sources.task.may_edit, self._captioned(block)))),
            suspects,
            self._homes(shown),
            self._homes([region.path for region in self._context.evidence]),
        ):
            if same := [home for home in homes if home.member.signature == new.member.signature]:
                return same
        # Of other files only signatures were shown. With a body, this is rather an override of one.
        return [
            home
            for home in self._homes(list(self._context.types))
            if home.member.signature == new.member.signature
            and home.member.has_body >= new.member.has_body
            and (self._first.member or not new.member.has_body)
        ]

    def _types_named(self, new: Written, block: Block, outline: Outline) -> list[_Home]:
        """Types of this name that have a file of their own, narrowed by whatever the reply tells."""
        paths = self._sources.named(new.member.name)
        packages = [member.name for member in outline.of_kind(Kind.NAMESPACE)]
        same = [
            p for p in paths if [m.name for m in self._sources.outline(p).of_kind(Kind.NAMESPACE)] == packages
        ]
        for told in (self._captioned(block), same, self._context.paths):
            paths = [path for path in paths if path in told] or paths
        if not set(paths) & {*same, *self._context.paths} and self._same_signature(new, block):
            return []  # a nested type that was shown is meant
        return [home for home in self._homes(paths) if home.member.signature == new.member.signature]

    def _changed_signature(self, new: Written, outline: Outline) -> _Home | None:
        """The suspect, if `new` is a version of it with another name or other parameters."""
        homes = [
            _Home(region.path, old)
            for region in self._context.suspects
            if (old := region.member)
            and old.signature not in outline.signatures
            and FileEditor(self._sources, region.path).is_version(old, new)
        ]
        return self._only(homes, new)

    def _only(self, homes: list[_Home], new: Written) -> _Home | None:
        if len(homes) < 2:
            return homes[0] if homes else None
        scores = [FileEditor(self._sources, home.path).likeness(home.member, new) for home in homes]
        if scores.count(max(scores)) > 1:
            places = " and ".join(dict.fromkeys(home.path for home in homes))
            raise did_not_apply(f"`{new.member.name}` is declared more than once in {places}; name its class")
        return homes[scores.index(max(scores))]

    def _homes(self, paths: list[str]) -> list[_Home]:
        outlines = {path: self._sources.outline(path) for path in paths}
        return [_Home(path, member) for path in outlines for member in walk(outlines[path].declarations)]

    def _mend_namespace(self, path: str, new: Written) -> None:
        editor = FileEditor(self._sources, path)
        for old in self._sources.outline(path).of_kind(Kind.NAMESPACE):
            if editor.has_error(old.span):
                self._edits[path] += editor.rewrite(old.span, new.code)

    def _distinct(self, edits: list[Edit]) -> list[Edit]:
        """A reply may give a change twice: in its member, and again in the whole file."""
        if len(edits) < 2:
            return edits
        narrowed: dict[object, Edit] = {}
        for edit in edits:
            before = self._sources.text(edit.path)
            is_addition = edit.span.start == edit.span.end
            for part in (
                [edit] if is_addition else FileChange(edit.path, before, apply_edits(before, [edit])).edits
            ):
                narrowed.setdefault((part.span, *words_of(part.text, self._language)), part)
        return list(narrowed.values())

    def _with_imports(self, path: str, text: str) -> str:
        """Adds the imports that the code uses. One for a name that is imported already takes its place."""
        for new, paths in self._imports:
            if paths and path not in paths:
                continue
            outline, name = self._language.outline(text), new.member.name
            words = words_of(new.code, self._language)
            rivals = [old for old in outline.of_kind(Kind.IMPORT) if old.name == name]
            if any(words_of(text[old.span.start : old.span.end], self._language) == words for old in rivals):
                continue
            restated = {new.code for new, _ in self._imports}
            rivals = [old for old in rivals if name and text[old.span.start : old.span.end] not in restated]
            body = text[outline.declarations[0].span.start :] if outline.declarations else ""
            # The use of a wildcard cannot be seen, so it goes to the files of its block, else to the suspect's.
            is_wanted = name in WORD.findall(body) if name else bool(paths) or path == self._first.path
            if rivals:
                text = apply_edits(text, [Edit(path, rivals[0].span, new.code)])
            elif is_wanted:
                text = self._language.with_import(text, new.code)
        return self._without_broken_imports(path, text)

    def _without_broken_imports(self, path: str, text: str) -> str:
        """A whole file that lacks an import only drops it if the compiler complained of that import."""
        if path not in self._restated:
            return text
        before, editor = self._sources.text(path), FileEditor(self._sources, path)
        kept = {new.code for new, _ in self._imports}
        for old in self._sources.outline(path).of_kind(Kind.IMPORT):
            statement = before[old.span.start : old.span.end]
            if statement not in kept and editor.has_error(old.span):
                text = text.replace(statement + newline_of(before), "", 1)
        return text

    def _new_files(self, texts: dict[str, str]) -> dict[str, str]:
        """Only types that the code uses: the others are examples of how to call it."""
        task, beside = self._sources.task, self._sources.text(self._first.path)
        used = set(WORD.findall(" ".join([*texts.values(), *map(self._sources.text, self._context.paths)])))
        module = task.report.layout.module_of(self._first.path)
        roots = [*module.main.roots, *module.test.roots] if module else []
        root = max((root for root in roots if self._first.path.startswith(root + "/")), key=len, default="")
        if module and module.main.roots and not task.may_edit(self._first.path):
            root = module.main.roots[0]  # a test was written before any code
        files: dict[str, str] = {}
        waiting = dict(self._new_types)
        while name := next((name for name in waiting if name in used), None):
            below, text = self._language.new_file(waiting.pop(name), name, beside)
            path = f"{root}/{below}".lstrip("/")
            if path in task.snapshot.files:
                raise did_not_apply(f"{path} exists, but `{stem_of(path)}` cannot be found in it")
            files[path] = text.replace("\n", newline_of(beside))
            used.update(WORD.findall(text))
        return files
