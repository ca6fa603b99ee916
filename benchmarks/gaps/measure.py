"""The steps for one commit. Each result is stored at once, and a stored one is not measured again."""

import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.gaps import plain
from benchmarks.gaps.commits import Commit
from benchmarks.ordinary_commits import git
from compileloop_lsp import gaps


@dataclass(frozen=True)
class Case:
    commit: Commit
    results: Path
    python: str

    @property
    def stored(self):
        return json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def store(self, **facts):
        self._file.write_text(json.dumps(self.stored | facts, indent=1), encoding="utf-8")

    def passes(self):
        if "passes" not in self.stored:
            if self.commit.is_java:
                survivors = plain.survivors(self.commit, self.copy("plain"))
                self.store(passes=survivors is not None, survivors=survivors)
            else:
                self.store(passes=plain.passes(self.copy("plain"), self.python), survivors=[])
        return self.stored["passes"]

    def look_for_gaps(self):
        result = gaps(self.copy("ours"), python=self.python).model_dump(mode="json")
        self.store(**{name: result[name] for name in ("status", "message", "gaps", "notes")})
        self.store(alarms=self.commit.alarms())

    def build_the_edits(self):
        """Traps that no test meets change nothing, so they share one build."""
        real = self.stored.get("real", {})
        due = [gap for gap in self.stored["gaps"] if key_of(gap) not in real]
        not_run = [gap for gap in due if gap["edit"] is None]
        if not_run and self._passes_with(not_run):
            real |= dict.fromkeys(map(key_of, not_run), True)
        real |= {key_of(gap): self._passes_with([gap]) for gap in due if key_of(gap) not in real}
        self.store(real=real)

    def write_tests(self, model):
        """A gap is closed if the plain tool passes with the offered tests, and fails once the edit is made."""
        result = gaps(self.copy("ours"), python=self.python, write_tests=True, **model)
        found = result.model_dump(mode="json")["gaps"]
        is_offered = bool(result.diff) and self._passes_with([], result.patch_file)
        closed = {key_of(g): is_offered and not self._passes_with([g], result.patch_file) for g in found}
        self.store(closed=closed, written=[result.message, *result.notes, result.diff])

    def _passes_with(self, altered, patch_file=None):
        folder = self.copy("plain")
        if patch_file:
            git(folder, "apply", str(patch_file))
        plain.alter(folder, altered)
        return plain.passes(folder, self.python)

    def copy(self, use):
        return self.commit.check_out(self.results / f"{self.commit.clone.name}.{use}")

    @property
    def _file(self):
        return self.results / f"{self.commit}.json"


def place_of(found):
    return f"{Path(found['file']).name}:{found['line']}"


def key_of(gap):
    edit = "not run" if gap["edit"] is None else gap["edit"].strip()
    return f"{place_of(gap)} {edit}"
