"""A literal in Java or Python, for code that has only a few lines of text to go by."""

import re

_STRING = r"""[bru]?(?:"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*')"""
_NUMBER = r"(?<![\w)\]])-?\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?[LlFfDd]?\b"
LITERAL = re.compile(rf"{_STRING}|{_NUMBER}|\b(?:[tT]rue|[fF]alse|null|None)\b")
