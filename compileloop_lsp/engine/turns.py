"""Until the tests on save take their turn from the build service."""

from compileloop_lsp.builds.turns import turn

__all__ = ["turn"]
