"""Python trusts a bytecode file whose header is whole, even if a crash or a full disk has cut off the rest."""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from typing import Any


def renew_damaged_bytecode() -> None:
    usual = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> Any:
        try:
            return usual(self, fullname)
        except (EOFError, ValueError, TypeError):
            cached = cache_from_source(self.path)
            if not os.path.exists(cached):
                raise
            os.remove(cached)
        return usual(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment]
