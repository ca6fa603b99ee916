"""The new project before its first stage: its packages, its settings, and the resources of the Java."""

import json
from pathlib import PurePosixPath

from compileloop_lsp.core.port import PACKAGE_CHECK
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.migration.python.plan import PortPlan

_PYPROJECT = """\
[build-system]
requires = ["setuptools>=64"]
build-backend = "setuptools.build_meta"

[project]
name = {name}
version = "0.1.0"
requires-python = ">=3.11"
dependencies = {requirements}

[project.optional-dependencies]
test = ["pytest"]

[tool.setuptools.packages.find]
include = {packages}

[tool.setuptools.package-data]
"*" = ["resources/**/*"]

[tool.pytest.ini_options]
testpaths = ["tests"]
pythonpath = ["."]
"""
_PACKAGE_CHECK = '''\
"""Every module can be imported, also one that no other test uses."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FILES = sorted(file for package in {packages} for file in (ROOT / package).rglob("*.py"))
MODULES = [".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in FILES]


@pytest.mark.parametrize("name", MODULES)
def test_module_can_be_imported(name):
    assert importlib.import_module(name).__name__ == name
'''


def scaffold_of(plan: PortPlan, java: Snapshot) -> Snapshot:
    requirements = sorted({library.requirement for library in plan.libraries} - {""})
    pyproject = _PYPROJECT.format(
        name=json.dumps(plan.packages[0].strip("_").replace("_", "-")),
        requirements=json.dumps(requirements),
        packages=json.dumps([f"{package}*" for package in plan.packages]),
    )
    folders = {folder for each in plan.classes for folder in PurePosixPath(each.file).parents[:-1]}
    texts = {f"{folder}/__init__.py": "" for folder in (*folders, "tests")}
    texts |= {
        "pyproject.toml": pyproject,
        PACKAGE_CHECK: _PACKAGE_CHECK.format(packages=json.dumps(plan.packages)),
    }
    carried = {new: java.files[old] for old, new in plan.resources.items()}
    return Snapshot(carried | dict(Snapshot.of(texts).files), altered=True)
