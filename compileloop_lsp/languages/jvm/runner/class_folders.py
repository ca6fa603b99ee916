"""The compiled classes as files of the worker's copy, since frameworks such as Spring look for classes in folders."""

import posixpath
from dataclasses import replace

from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.languages.jvm.compiler import Bytecode


def class_folder(module: Module, *, test: bool) -> str:
    """Empty if the build has named none."""
    output = module.test_setup.output_folder
    return output if test or not output else posixpath.join(posixpath.dirname(output), "compileloop-classes")


def with_class_files(snapshot: Snapshot, layout: Layout, output: Bytecode) -> Snapshot:
    """Only for a checkout, which then writes no more of them than have changed."""
    files = dict(snapshot.files)
    for module in layout.modules:
        for test in (False, True):
            folder = class_folder(module, test=test)
            if folder and not folder.startswith("../") and not posixpath.isabs(folder):
                for name, data in output.classes_of(module, test=test).items():
                    files[f"{folder}/{name.replace('.', '/')}.class"] = File.of(data)
    return replace(snapshot, files=files)
