"""Records stay small, and keep what explains a failure."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compileloop_lsp.core.outcome import VerifyStatus
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.runs.excerpt import excerpt
from compileloop_lsp.runs.recorder import record_check, record_verdict
from compileloop_lsp.runs.records import ProblemRecord, RepairResult, VerifyResult
from compileloop_lsp.runs.sizes import stored_result
from compileloop_lsp.runs.store import read_run, stored_runs

NOISE = "".join(f"ERROR retry {n} of the cache\nfetched row {n}\n" for n in range(10_000))
FAILURE = "the total is off by 3\n\tat shop.Cart.total(Cart.java:7)\n"
LOG = f"Scanning for projects\n{NOISE}{FAILURE}{NOISE}java.io.IOException: disk\n{NOISE}BUILD FAILURE\n"
PROBLEM = Problem(Category.TEST, "the total is off by 3")


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    usage = SimpleNamespace(free=10**12)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    return usage


def verdict(root, status, problems=()):
    records = [ProblemRecord.of(problem, Snapshot({})) for problem in problems]
    result = VerifyResult(
        project=str(root), started=datetime.now(UTC), message="", status=status, problems=records
    )
    logs = dict.fromkeys(["baseline.log", "verification.log", "old-tests.log", "change.patch"], LOG.encode())
    return record_verdict(root, result, logs)


def size_of(result):
    return sum(file.stat().st_size for file in Path(result.run_dir).iterdir())


def test_the_log_of_a_failed_verdict_keeps_its_ends_the_failure_and_each_kind_of_error(tmp_path):
    log = Path(verdict(tmp_path, VerifyStatus.FAILED, [PROBLEM]).run_dir, "verification.log").read_text()
    assert len(log) <= 32 * 1024
    for kept in (
        "Scanning for projects",
        FAILURE,
        "java.io.IOException: disk",
        "lines left out]",
        "BUILD FAILURE",
    ):
        assert kept in log


def test_a_verdict_is_small_however_much_the_build_printed_and_none_is_removed(tmp_path):
    assert size_of(verdict(tmp_path, VerifyStatus.VERIFIED)) < 16 * 1024
    failed = verdict(
        tmp_path, VerifyStatus.FAILED, [Problem(Category.TEST, "x" * 3000, actual="y" * 9000)] * 500
    )
    assert size_of(failed) < 180 * 1024
    stored = read_run(Path(failed.run_dir))
    assert len(stored.problems) + stored.problems_not_stored == len(failed.problems) == 500
    assert len(list(stored_runs(tmp_path))) == 2


@pytest.mark.parametrize(("free", "most"), [(10**12, 256 * 1024), (10**8, 4096)])
def test_the_log_of_a_build_is_bounded_and_brief_on_a_disk_that_is_nearly_full(tmp_path, disk, free, most):
    disk.free = free
    report = Report(Snapshot({}), Outcome.FAILED, (PROBLEM,), log=LOG)
    log = Path(record_check(tmp_path, datetime.now(UTC), report).run_dir, "baseline.log").read_text()
    assert most // 2 < len(log) <= most
    assert FAILURE in log


@given(st.lists(st.sampled_from(["", "ERROR a", "ERROR b", "é" * 300, "x" * 5000])), st.integers(100, 6000))
def test_an_excerpt_never_exceeds_its_size_and_a_log_that_fits_stays_whole(lines, most):
    log = "\n".join(lines)
    assert len(excerpt(log, most).encode()) <= most
    assert (excerpt(log, most) == log) is (len(log.encode()) <= most)


def test_the_problems_that_a_repair_leaves_are_bounded_too(tmp_path):
    many = [ProblemRecord.of(Problem(Category.TEST, "x" * 3000), Snapshot({}))] * 500
    result = RepairResult(project="", started=datetime.now(UTC), message="", problems=many, remaining=many)
    stored = stored_result(result, tmp_path)
    assert len(stored.model_dump_json()) < 520 * 1024 and stored.remaining
    assert len(stored.problems) + len(stored.remaining) + stored.problems_not_stored == 1000
