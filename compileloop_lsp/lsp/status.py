"""The one line that a client shows about the whole workspace."""

from collections.abc import Sequence
from typing import Any

from compileloop_lsp.core.text import printable
from compileloop_lsp.lsp.open_project import OpenProject


def status_of(projects: Sequence[OpenProject], obstacle: str | None, *, untrusted: bool) -> dict[str, Any]:
    offers = sorted((offer for p in projects if (offer := p.desk.offer)), key=lambda offer: -offer.made)
    sessions = [project.session for project in projects]
    by_urgency = [
        *(("repairing", project.repairs.step) for project in projects),
        *(("offer", offer.solution.title) for offer in offers),
        *(("building", project.builds.step) for project in projects),
        ("untrusted" if untrusted else "error", obstacle),
        *(("error", project.builds.failure) for project in projects),
        *(
            ("idle", session.summary)
            for session in sorted(sessions, key=lambda session: not session.problems)
        ),
        ("idle", "Not built yet" if projects else "No project is open"),
    ]
    state, message = next((state, message) for state, message in by_urgency if message)
    return {
        "state": state,
        "problems": sum(problem.is_error for session in sessions for problem in session.problems),
        "message": printable(message).partition("\n")[0],
        "offer": offers[0].id if offers else None,
    }
