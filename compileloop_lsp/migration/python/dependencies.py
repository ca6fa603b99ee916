"""Which Java files need which, as far as the names in their code tell."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from compileloop_lsp.core.checks import Source


class Dependencies:
    def __init__(self, sources: Mapping[str, Source], words: Mapping[str, Collection[str]]) -> None:
        """`words` are each file's tokens, without comments."""
        self._sources, self._words = sources, words
        self._homes: dict[str, list[str]] = {}
        for path, source in sources.items():
            for each in (each for each in source.classes if len(each.names) == 1):
                self._homes.setdefault(each.names[0], []).append(path)
        self.direct, self.reach = cache(self._direct), cache(self._reach)

    def circles(self, paths: Iterable[str]) -> Iterator[list[str]]:
        """Each after those that it needs. Most are of one file."""
        done = set[str]()
        for path in sorted(paths, key=lambda path: (len(self.reach(path)), path)):
            if path not in done:
                circle = [other for other in self.reach(path) if path in self.reach(other)]
                done.update(circle)
                yield sorted(circle, key=lambda other: (len(self.direct(other)), other))

    def _direct(self, path: str) -> frozenset[str]:
        words = set(self._words[path])
        named = ((name, home) for name in words & self._homes.keys() for home in self._homes[name])
        return frozenset(home for name, home in named if home != path and self._sees(path, name, home, words))

    def _sees(self, path: str, name: str, home: str, words: Collection[str]) -> bool:
        source, package = self._sources[path], self._sources[home].package
        if source.uses(f"{package}.{name}"):
            return True
        if name in source.imports:  # a namesake
            return False
        # Its own package, one that is imported whole, or one that the code spells out.
        return all(part in words for part in filter(None, package.split(".")))

    def _reach(self, path: str) -> frozenset[str]:
        """With itself."""
        found, waiting = {path}, [path]
        while waiting:
            new = self.direct(waiting.pop()) - found
            found |= new
            waiting += new
        return frozenset(found)
