"""What to tell the user whose tests need more than a confined build may do."""

import posixpath
import re

from compileloop_lsp.core.effects import Action, Effect, Protection
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.wording import option

_MOST_NAMED = 3
_DENIED = re.compile(r".*(?:Permission denied|Operation not permitted|AccessDenied).*")


def confinement_advice(report: Report) -> str | None:
    if report.protection in (Protection.LANDLOCK, Protection.SANDBOX):  # these do not say what they refuse
        denied = next(filter(None, (_DENIED.search(error.message) for error in report.errors)), None)
        return denied and (
            f"The build of a patch is confined, which may be why it says: {denied[0]}. If your tests need a path "
            f"or a server outside the project, add it to {option('allow_write')} or {option('allow_connect')}."
        )
    if not report.refused:
        return None
    named = sorted(report.refused, key=lambda effect: not effect.destroys)[:_MOST_NAMED]
    remedies = dict.fromkeys(_remedy(effect, report) for effect in named)
    more = f" and {len(report.refused) - len(named)} more" if len(report.refused) > len(named) else ""
    return (
        f"The build of a patch is confined, and was not allowed to {', '.join(map(str, named))}{more}. "
        f"If your own tests need that, {' and '.join(remedies)}."
    )


def _remedy(effect: Effect, report: Report) -> str:
    if effect.action is Action.SIGNAL:
        return f"give {option('confine', False)}"
    if effect.action is Action.CONNECT:
        return f"add {effect.target} to {option('allow_connect')}"
    return f"add {_worth_allowing(effect.target, report)} to {option('allow_write')}"


def _worth_allowing(path: str, report: Report) -> str:
    """Its folder, if several files in that were refused."""
    folder = posixpath.dirname(path)
    others = {effect.target for effect in report.refused if posixpath.dirname(effect.target) == folder}
    return folder if len(others) > _MOST_NAMED else path
