"""Before `package`, a module sees another's class files, and not the jar that a plugin makes of them."""

import re
from collections.abc import Mapping
from dataclasses import replace

from compileloop_lsp.builds.maven.events import ModuleFacts
from compileloop_lsp.builds.maven.pom_problems import on_pom
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report

NEEDS_PACKAGE = "needs-package"


def without_jars(report: Report, facts: Mapping[str, ModuleFacts], places: Places) -> Report:
    """`report` of a build that made no jars, less what it cannot show of code that uses a relocated package."""
    modules = {module.name: module for module in report.layout.modules}
    for user in (module for module in modules.values() if report.phases.get(module.name)):
        for name in (name for name in user.upstream if facts[name].relocations):
            if not (package := _relocated(report, user, modules[name], facts[name].relocations)):
                caveat = f"the modules that use {name} ran without its shaded jar"
                report = replace(report, caveats=tuple(dict.fromkeys((*report.caveats, caveat))))
                continue
            message = (
                f"{user.name} uses {package}, and {name} relocates that package when it is packaged. "
                'Set goal = "package" in .compileloop.toml, so that the build sees the real jar.'
            )
            problem = on_pom(Problem(Category.BUILD, message, module=user.name), report.layout, places)
            others = (p for p in report.problems if p.module != user.name or not p.is_repairable)
            report = replace(
                report,
                outcome=Outcome.FAILED if report.outcome is Outcome.PASSED else report.outcome,
                problems=(replace(problem, code=NEEDS_PACKAGE), *others),
                phases={**report.phases, user.name: min(report.phases[user.name], Phase.TEST)},
            )
    return report


def _relocated(report: Report, user: Module, shaded: Module, relocations: Mapping[str, str]) -> str | None:
    """A package that `user` names, and that only the jar has, or only the class files."""
    snapshot = report.snapshot
    sources = [path for path in snapshot.files if path.endswith(".java")]
    own = "\n".join(path for path in sources if shaded.main.contains(path))
    packages = [*relocations.values(), *(old for old in relocations if f"/{old.replace('.', '/')}" in own)]
    named = re.compile(
        rf"\b(?<!\.)(?<!package )(?:{'|'.join(re.escape(p.rstrip('.')) for p in packages)})(?=\.)"
    )
    texts = (snapshot.text(path) for path in sources if user.main.contains(path) or user.test.contains(path))
    return next((found[0] for found in map(named.search, texts) if found), None)
