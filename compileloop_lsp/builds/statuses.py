"""What is said of a test that has neither passed nor failed, whichever tool ran it."""

from compileloop_lsp.core.report import TestStatus

WHY_ONLY_A_WARNING = {
    TestStatus.FLAKY: "Flaky: failed, then passed when run again. ",
    TestStatus.ABORTED: "Skipped because main code aborted it. ",
}
