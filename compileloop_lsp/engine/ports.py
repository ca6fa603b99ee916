"""Wires a port to Python: the Java project, the new one in memory, and the recorder between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from compileloop_lsp.core.calls import Recording, Replay
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.port import PortedClass
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.solver import for_new_python
from compileloop_lsp.engine.workshop import ProjectWorkshop, Site
from compileloop_lsp.migration.python.output import check_output
from compileloop_lsp.migration.python.port import Port
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.system.folders import cache_folder, project_key
from compileloop_lsp.verdict.calls.replay import replay

# One file that does not load must not hide how all the others do.
_PYTEST_ARGUMENTS = ("--continue-on-collection-errors",)


def port_for(site: Site) -> Port:
    """Raises SettingsError."""
    settings = site.settings
    output = None if settings.plan and not settings.output else check_output(settings.output, site.root)
    java_home = settings.from_jdk or settings.java_home
    java = site.open(site.root, settings.model_copy(update={"java_home": java_home}))
    if java.project.tools.source_suffix != ".java":
        raise SettingsError(
            f"{site.root} is no Java project.", remedy="Name the folder of a Maven or Gradle one."
        )
    for_python = for_new_python(settings).model_copy(update={"pytest_args": _PYTEST_ARGUMENTS, "image": None})
    python = site.open(
        cache_folder() / "ports" / project_key(site.root), for_python
    )  # only a name for its copies
    conditions = java.project.tools.settings_key, for_python.python
    instruments = _Instruments(site.source, java, python)
    keys = known_keys(settings)
    return Port(site.root, site.source, output, conditions, java, python, instruments, site.emit, keys)


@dataclass(frozen=True)
class _Instruments:
    source: Snapshot
    java: ProjectWorkshop
    python: ProjectWorkshop

    async def describe(self) -> Layout:
        if layout := await self.java.project.tools.describe(self.source):
            return layout
        report = await self.java.build(self.source, "Building the Java")
        if not report.layout.modules:
            raise InfrastructureError(
                " ".join([f"{report.summary}.", *map(report.describe, report.errors[:1])])
            )
        return report.layout

    async def record(self, baseline: Report) -> Recording:
        return await self.java.project.tools.record(baseline)

    async def replay(self, recording: Recording, port: Snapshot, classes: Sequence[PortedClass]) -> Replay:
        async with self.python.project.tools.running_port(port) as running:
            return await replay(recording, classes, running)
