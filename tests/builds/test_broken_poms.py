"""`doctor` names a pom that Maven could not read, and no pom that it can."""

import pytest

from compileloop_lsp.builds.maven.poms import require_well_formed
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.engine.doctor import examine
from tests.models.fake_server import as_json, serving
from tests.support.maven import write

PARENT = "<project><modules><module>a</module></modules></project>"


async def test_doctor_names_the_cause_and_the_remedy(tmp_path):
    write(tmp_path, {"pom.xml": "<project>\n<name>demo\n</project>"})
    async with serving(pages={"/api/tags": as_json({"models": []})}) as server:
        findings = await examine(tmp_path, {"ollama_url": server.url})
    (failed,) = (finding for finding in findings if finding.required and not finding.ok)
    assert failed.detail == "pom.xml:3: the XML is not well-formed: mismatched tag."
    assert failed.remedy.startswith("Correct it")


@pytest.mark.parametrize(
    ("text", "line"), [("", 1), ("<project>\n<name>", 2), ("<project>\n<<<<<<< HEAD\n</project>", 2)]
)
def test_the_pom_of_a_module_counts_too(tmp_path, text, line):
    write(tmp_path, {"pom.xml": PARENT, "a/pom.xml": text})
    with pytest.raises(InfrastructureError, match=f"^a/pom.xml:{line}: "):
        require_well_formed(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        b"<project><name>S&oslash;ren</name></project>",
        b"<project><!-- S\xf8ren --></project>",
        b"<project xsi:schemaLocation='x'/>",
        "<?xml version='1.0' encoding='GBK'?><project><name>\u4e2d</name></project>".encode("gbk"),
        "<?xml version='1.0' encoding='UTF-16'?><project/>".encode("utf-16"),
        "<?xml version='1.0'?><project/>".encode("utf-8-sig"),
    ],
)
def test_what_only_a_stricter_parser_refuses_is_fine(tmp_path, content):
    (tmp_path / "pom.xml").write_bytes(content)
    assert require_well_formed(tmp_path) == 1
