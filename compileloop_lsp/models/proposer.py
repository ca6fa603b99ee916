"""Asks a provider for repairs."""

from collections.abc import AsyncGenerator

from compileloop_lsp.core.candidate import Candidate, Miss, Task
from compileloop_lsp.models.provider import OutOfRepliesError, Provider, Request
from compileloop_lsp.models.replies.diff_format import patch_from_diff, read_diff_reply
from compileloop_lsp.models.replies.refusal import RefusedReplyError, invalid


class ModelProposer:
    def __init__(self, name: str, provider: Provider, attempts: int) -> None:
        self.name = name
        self._provider = provider
        self._attempts = attempts

    async def propose(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        for _ in range(self._attempts):
            prompt = task.report.describe(task.target)
            try:
                reply = await self._provider.complete(Request("", prompt))
            except OutOfRepliesError:
                return
            artifacts = {"prompt.txt": prompt, "reply.txt": reply.text}
            try:
                if reply.flaw:
                    raise invalid(reply.flaw)
                answer = read_diff_reply(reply.text)
                artifacts["raw.diff"] = answer.diff
                patch = patch_from_diff(answer.diff, task)
            except RefusedReplyError as refusal:
                yield Miss(refusal.status, "The reply gave no patch", refusal.reasons, artifacts)
            else:
                yield Candidate(patch, answer.summary, tuple(answer.assumptions), artifacts)
