"""The one line that a client shows about the whole workspace."""

from collections.abc import Sequence
from typing import Any, get_args

from compileloop_lsp.core.text import printable
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.suite.view import TestsState


def status_of(projects: Sequence[LiveProject], obstacle: str | None, *, untrusted: bool) -> dict[str, Any]:
    offers = sorted((offer for p in projects if (offer := p.repairs.offer)), key=lambda offer: -offer.made)
    by_urgency = [
        *((_repair_state(project), project.repairs.step) for project in projects),
        *(("offer", offer.solution.title) for offer in offers),
        *(("building", project.build_step) for project in projects),
        ("untrusted" if untrusted else "error", obstacle),
        *(("error", project.failure) for project in projects),
        *(("idle", project.summary) for project in sorted(projects, key=lambda p: not p.problems)),
        ("idle", "Not built yet" if projects else "No project is open"),
    ]
    state, message = next((state, message) for state, message in by_urgency if message)
    return {
        "state": state,
        "problems": sum(problem.is_error for project in projects for problem in project.problems.values()),
        "message": printable(message).partition("\n")[0],
        "tests": min(
            (project.tests for project in projects), key=get_args(TestsState).index, default="not run"
        ),
        "waiting": sum(project.suite.view.counts["waiting"] for project in projects),
        "offer": offers[0].id if offers else None,
    }


def _repair_state(project: LiveProject) -> str:
    """Once the user has accepted, all that is left of a repair is a build."""
    offer = project.repairs.offer
    return "building" if offer and offer.accepted else "repairing"
