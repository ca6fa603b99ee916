import pytest

from compileloop_lsp.builds.maven.pom_problems import on_pom
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import Snapshot
from tests.support.reports import LAYOUT

POM = """<project><version>71</version>
<properties><java.version>71</java.version></properties>
<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId>
<configuration><release>${java.version}</release></configuration></plugin></plugins></build></project>"""


@pytest.mark.parametrize(
    ("message", "before"),
    [
        ("Fatal error compiling: error: release version 71 not supported", "<java.version>"),
        ("Fatal error compiling: invalid target release: 71.", "<java.version>"),
        ("Fatal error compiling: error: release version 99 not supported", "<plugin><artifactId>"),
    ],
)
def test_a_release_that_javac_refuses_is_shown_where_it_is_set(tmp_path, message, before):
    places = Places(Snapshot.of({"pom.xml": POM}), tmp_path, tmp_path)
    placed = on_pom(Problem(Category.BUILD, message), LAYOUT, places, "maven-compiler-plugin")
    assert POM[: placed.span.start].endswith(before)
