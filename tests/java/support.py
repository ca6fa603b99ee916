"""Layouts by hand, so that these tests need no Maven."""

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot


def module(name="app", folder="", upstream=(), options=("--release", "17"), **main):
    prefix = f"{folder}/" if folder else ""
    return Module(
        name,
        folder,
        SourceSet((f"{prefix}main",), compiler_options=options, **main),
        SourceSet((f"{prefix}test",), compiler_options=options),
        upstream,
    )


LAYOUT = Layout((module(),))
TWO_MODULES = Layout((module("core", "core"), module("app", "app", ("core",))))


async def task_for(compiler, files, layout=LAYOUT, **options):
    """A task whose target is the first error."""
    snapshot = Snapshot.of(files)
    report = Report(snapshot, Outcome.FAILED, await compiler.compile(snapshot, layout), layout=layout)
    assert report.errors, "the sources compile"
    return Task(report, report.errors[0], **options)
