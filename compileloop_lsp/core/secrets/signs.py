"""What tells a credential from an ordinary value: its name, its shape, or the text around it."""

import re
from collections.abc import Iterator

from compileloop_lsp.core.text import Span

_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pw|pin|pat|auth)|pwd|secrets?|token|credentials?|jwt|cookie"
    r"|authorization|(?:api|access|private|secret|auth|signing|license|encryption|master|account)[-_.]?key)"
)
# In a variable's or a setting's name, any key is one. In code, most keys are those of maps.
_SECRET_SETTING = re.compile(rf"(?:{_SECRET_WORD}|[-_.]key)[-_.]?\d*$|secret|passw", re.IGNORECASE)
_SECRET_EXPRESSION = re.compile(rf"{_SECRET_WORD}(?-i:(?![a-z]))|env(?:iron)?\b", re.IGNORECASE)
_NAMED = re.compile(
    rf"""{_SECRET_WORD} (?:\\?['"])? \]? [ \t]{{0,20}} (?:==?|:) [ \t]{{0,20}}
    (?: b?\\?' (?P<single>[^'\\\n]{{4,500}}) | b?\\?" (?P<double>[^"\\\n]{{4,500}})
      | (?!(?-i:[A-Z]?[a-z]+)[ ]) (?P<bare>[^\s'"\\,;&<>()\[\]{{}}]{{4,}}) )""",
    re.IGNORECASE | re.VERBOSE,
)
_CARRIED = re.compile(
    r"""://[^\s/:@'"]{0,200}: (?P<of_url>[^\s/@'"]{1,200}) @
    | jdbc:oracle:\w{1,9}:\w{1,99}/ (?P<of_oracle>[^\s/@'"]{1,200}) @
    | \b(?:Bearer|Basic)[ ] (?![A-Z]?[a-z]++(?![\w~+/=-])) (?P<of_header>[\w.~+/=-]{8,})
    | [?&](?:key|sig|signature|X-Amz-Signature)= (?P<of_query>[\w.~+/=%-]{12,})
    | (?<![\w-]) (?P<web_token>eyJ[\w-]{10,2000}\.[\w-]{10,}\.[\w-]*)""",
    re.VERBOSE,
)
_ISSUED = re.compile(
    r"""(?<![\w-]) (?: (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|AIza|pypi-) [\w-]{20,}
      | (?:npm|hf)_ [A-Za-z0-9]{20,} )
    | (?<=PRIVATE[ ]KEY-----) (?:[A-Za-z0-9+/=\s]|\\[nr]){40,}""",
    re.VERBOSE,
)
_CHUNK = re.compile(r"[A-Za-z0-9]{10,}")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+)*+\d*+(?:[A-Z]?[a-z]{2,}+)*+")

# Settings have these for values, and builds print them by themselves.
_COMMON = frozenset(
    """true false none null undefined auto always never default enabled disabled empty unknown latest stable
    trace debug info warn warning error fatal verbose quiet plain text json yaml html color utf-8 utf8 ascii
    local localhost 127.0.0.1 0.0.0.0 test tests testing develop development stage staging prod production
    main master release snapshot build compile compiler verify install package clean check push linux unix windows
    darwin amd64 x86_64 arm64 aarch64 java python python3 maven gradle pytest junit docker podman ollama bash
    root user admin home name type value class method symbol variable location module source target project
    expected actual assert passed failed failure success skipped password secret token""".split()  # noqa: SIM905
)
_LOCALE = re.compile(r"(?:[a-z]{2}[_-][A-Z]{2}|C|POSIX)(?:\.[\w-]+)?")
_SMALL_NUMBER = re.compile(r"-?\d{1,5}(?:\.\d{1,3}){0,2}")


def names_a_secret(setting: str) -> bool:
    return setting not in ("PWD", "OLDPWD") and bool(_SECRET_SETTING.search(setting))


def reads_a_secret(expression: str) -> bool:
    """Whether this code, by its names, gives a credential or reads the environment."""
    return bool(_SECRET_EXPRESSION.search(expression))


def is_common(value: str) -> bool:
    """It turns up by chance, so hiding it would garble much and keep nothing."""
    return len(value) < 4 or value.lower() in _COMMON or bool(_LOCALE.fullmatch(value))


def is_small_number(value: str) -> bool:
    """Or a version."""
    return bool(_SMALL_NUMBER.fullmatch(value))


def generated_parts(text: str) -> list[str]:
    """The stretches that a machine drew, as it does for keys: nobody writes them by chance."""
    return [chunk for chunk in _CHUNK.findall(text) if not _WORDS.fullmatch(chunk)]


def issued_keys(text: str) -> Iterator[Span]:
    """Keys in a shape that only their issuer gives them."""
    return (Span(*found.span()) for found in _ISSUED.finditer(text) if generated_parts(found[0]))


def named_credentials(text: str) -> Iterator[Span]:
    """What follows a name such as `password=`."""
    return (Span(*found.span(found.lastgroup or 0)) for found in _NAMED.finditer(text))


def carried_credentials(text: str) -> Iterator[Span]:
    """What stands where a URL or a header has its credential."""
    return (Span(*found.span(found.lastgroup or 0)) for found in _CARRIED.finditer(text))
