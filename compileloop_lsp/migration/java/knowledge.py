"""Reads `cures.toml`: what a newer JDK asks of a build, with the symptom and the smallest version that cures it."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

CureStage = Literal["tools", "modules", "libraries"]


class _Row(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Cure(_Row):
    """Libraries are named `group:artifact`, with wildcards. A plugin has Maven's name, or Gradle's id."""

    stage: CureStage = "tools"
    why: str
    # When it applies.
    symptom: re.Pattern[str] | None = None  # in what a failed build says
    source: re.Pattern[str] | None = None  # or in a source, since no test may get there
    is_certain: bool = False  # so no build is spent on seeing the symptom
    since: int = 9  # the first JDK that needs it
    oldest: str = "0"  # an older version is too far away
    uses: tuple[str, ...] = ()  # one of these libraries
    unless: tuple[str, ...] = ()
    # What it does.
    versions: dict[int, str] = {}  # by JDK, for the next three
    libraries: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    wrapper: bool = False
    adds: tuple[str, ...] = ()  # with a version, unless the build manages it
    drops: tuple[str, ...] = ()
    drops_options: tuple[str, ...] = ()  # of the JVM
    runs_processors: bool = False

    def version_for(self, jdk: int, *, is_seen: bool) -> str | None:
        """Between two listed JDKs, only a symptom that `is_seen` justifies the later one's version."""
        later = [each for each in self.versions if each >= jdk and is_seen]
        earlier = [each for each in self.versions if each <= jdk]
        return self.versions.get(min(later, default=0) or max(earlier, default=0))


class Advice(_Row):
    symptom: re.Pattern[str]
    text: str
    in_log: bool = False  # the error itself does not show it


class Knowledge(_Row):
    cure: tuple[Cure, ...]
    advice: tuple[Advice, ...]


@cache
def knowledge() -> Knowledge:
    text = Path(__file__).with_name("cures.toml").read_text(encoding="utf-8")
    return Knowledge.model_validate(tomllib.loads(text))


def in_order(version: str) -> tuple[tuple[int, ...], bool, tuple[int, ...]]:
    """A key that sorts versions. A milestone or a candidate comes before its release."""
    rest = version.lstrip("0123456789.")
    numbers = version.removesuffix(rest)
    is_early = re.match(r"(?i)-?(?:m\d|rc|cr|alpha|beta|snapshot|milestone)", rest)
    padded = (*map(int, re.findall(r"\d+", numbers)), 0, 0, 0, 0)[:4]
    return padded, not is_early, tuple(map(int, re.findall(r"\d+", rest)))
