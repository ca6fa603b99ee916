"""The tools that take the real build: a repair, and the verdict on a change."""

from compileloop_lsp.engine.questions import Question
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.verification import verify_change
from compileloop_lsp.mcp import answers
from compileloop_lsp.mcp.answers import Answer
from compileloop_lsp.mcp.projects import Folder, Projects, Tool


def tools(projects: Projects) -> list[Tool]:
    async def propose_repair(project: Folder = None) -> Answer:
        """Look for a patch that makes the real build pass. It is returned, not applied."""

        async def work(question: Question) -> Answer:
            # As in an editor, what the warm compiler and the worker know spares the build of the broken code.
            request = RepairRequest(is_accepted=lambda: False)
            _, result = await question.project.repair(request, question.listener)
            return answers.of_repair(result)

        return await projects.ask(project, "repair", work)

    async def verify(project: Folder = None, patch: str | None = None, base: str | None = None) -> Answer:
        """Judge a unified diff (`patch`), or the working tree against the commit `base` (default HEAD).

        VERIFIED means that the real build passes, and no test was found deleted, skipped or made to ask less.
        """

        async def work(question: Question) -> Answer:
            diff = None if patch is None else patch.encode()
            return answers.of_verdict(await verify_change(question.project, diff, base, question.listener))

        return await projects.ask(project, ("verify", patch, base), work)

    return [propose_repair, verify]
