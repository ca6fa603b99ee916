"""The archive with which the compiler's JVM starts."""

import os
import shutil
import subprocess

import pytest

from compileloop_lsp.languages.jvm.class_data import archive_options, make_archive
from compileloop_lsp.languages.jvm.service import _command
from compileloop_lsp.system.host import HostExecutor


@pytest.mark.slow
async def test_a_jvm_can_use_it_and_a_damaged_one_is_left_out(tmp_path):
    command = await _command(HostExecutor(), frozenset())
    java, main, jar = command.arguments[0], command.arguments[-1], tmp_path / "compiler.jar"
    shutil.copy(command.files.given[0], jar)
    own = type(command)((java, "-XX:+UseSerialGC", "-cp", str(jar), main), tmp_path, service=True)
    await make_archive(HostExecutor(), own, jar, {"operation": "keep"})
    options = archive_options(jar)
    loading = [java, *options, "-Xlog:class+load", *own.arguments[1:]]
    loaded = subprocess.run(loading, input="", capture_output=True, text=True).stdout
    assert f"{main} source: shared objects file" in loaded
    (file,) = tmp_path.glob("*.jsa")
    file.chmod(0o600)
    os.truncate(file, 1000)
    assert archive_options(jar) == ()
