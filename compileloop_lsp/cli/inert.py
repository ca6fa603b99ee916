"""Text that steers neither a terminal nor a CI system that reads the job's output."""

import re

from compileloop_lsp.core.text import printable

# GitHub Actions takes `::name` at the start of a line, after any blanks.
_AT_LINE_START = re.compile(r"(?m)^([^\S\n]*+)::")
# Anywhere in a line: its older `##[name]`, and the same of Azure Pipelines and TeamCity.
_ANYWHERE = re.compile(r"##(?=(?:vso|teamcity)?\[)", re.IGNORECASE)


def inert(text: str) -> str:
    return _ANYWHERE.sub(r"#\\#", _AT_LINE_START.sub(r"\1\\::", printable(text)))


def inert_json(text: str) -> str:
    """It reads back as the same value."""
    return _ANYWHERE.sub(r"#\\u0023", text)
