"""The ways in which a reply gives no patch."""

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.errors import CompileLoopError


class RefusedReplyError(CompileLoopError):
    """The reasons go to the user, and to the model with the next request."""

    def __init__(self, status: AttemptStatus, *reasons: str) -> None:
        super().__init__("; ".join(reasons))
        self.status = status
        self.reasons = reasons


def invalid(*reasons: str) -> RefusedReplyError:
    return RefusedReplyError(AttemptStatus.INVALID_RESPONSE, *reasons)


def did_not_apply(*reasons: str) -> RefusedReplyError:
    return RefusedReplyError(AttemptStatus.DID_NOT_APPLY, *reasons)


def against_policy(*reasons: str) -> RefusedReplyError:
    return RefusedReplyError(AttemptStatus.POLICY_REJECTED, *reasons)
