"""What the filter hides, and what it must leave. Every secret here is made up."""

import base64
import json
import os
import reprlib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compileloop_lsp.core import layout
from compileloop_lsp.core import report as reports
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.secrets.filter import shown_value
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.secret_origins import hiding_secrets, secrets_of, without_secrets

TOKEN = "Zq7Kx9Wv2Jp4Hy8Tb3Nc6Rm5Lf1Gd0Qw"
ODD = "pä55\"w'rd\\ &<x9>/+Qz"
PASSWORD = "tulip-Ferry-92"


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """Only what a test sets."""
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)})
    return os.environ


def hidden(text, files=None):
    return secrets_of(Snapshot.of(files or {})).in_message(text)


def assert_no_part(value, text):
    assert not [value[at : at + 5] for at in range(len(value) - 4) if value[at : at + 5] in text], text


@pytest.mark.parametrize("name", ["SHOP_TOKEN", "SHOP_REGION"])
@pytest.mark.parametrize("value", [TOKEN, ODD, PASSWORD, "Initech", "first line\nsecond line"])
@pytest.mark.parametrize("form", [str, repr, json.dumps, quote, lambda value: repr(value.encode())])
def test_a_value_is_hidden_whatever_its_name_and_its_spelling(environment, name, value, form):
    environment[name] = value
    assert hidden(f"got {form(value)}.").replace("'", "").replace('"', "") in (
        f"got [hidden: {name}].",
        f"got b[hidden: {name}].",
    )


@pytest.mark.parametrize("user", ["", "a:", "al:", "ann:"])
def test_base64_is_hidden_at_any_offset(environment, user):
    environment["SHOP_REGION"] = PASSWORD
    encoded = base64.b64encode(f"{user}{PASSWORD}!".encode()).decode()
    assert_no_part(encoded[6:-4], hidden(f"sent {encoded}"))


@pytest.mark.parametrize("value", [TOKEN, "a customer of long standing in Lower Saxony"])
@pytest.mark.parametrize("room", [12, 20, 30])
def test_a_value_that_was_shortened_in_the_middle_is_hidden(environment, value, room):
    environment["SHOP"] = value
    short = reprlib.Repr()
    short.maxstring = room
    assert hidden(f"assert {short.repr(value)} == 1") == "assert '[hidden: SHOP]...[hidden: SHOP]' == 1"


@given(st.integers(0, len(TOKEN) - 6), st.integers(6, len(TOKEN)), st.text("ab *.[]", max_size=5))
def test_any_stretch_of_a_credential_is_hidden(start, length, around):
    secrets = secrets_of(Snapshot.of({}), keys=[TOKEN])
    once = secrets.in_message(around + TOKEN[start : start + length] + around)
    assert_no_part(TOKEN, once)
    assert secrets.in_message(once) == once


@pytest.mark.parametrize(
    "dump", ["{'PIN': '47', 'LANG': 'de_DE'}", "{PIN=47, LANG=de_DE}", "PIN=47\nLANG=de_DE"]
)
def test_a_dump_of_the_environment_shows_no_value_at_all(environment, dump):
    environment |= {"PIN": "47", "LANG": "de_DE"}
    assert hidden(dump) == dump.replace("47", "[hidden: PIN]").replace("de_DE", "[hidden: LANG]")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env", f"export REGION='{PASSWORD}' # ours"),
        ("api/.env.local", f"DATABASE_URL=postgres://shop:{PASSWORD}@db/shop"),
        ("gradle.properties", f"nexusPassword = {PASSWORD}"),
        ("src/main/resources/application.yml", f"spring:\n  datasource:\n    password: {PASSWORD}\n"),
        (".mvn/maven.config", f"-Pci -Dshop.token={PASSWORD}"),
        ("pom.xml", f"<properties><db.password>{PASSWORD}</db.password></properties>"),
        ("~/.m2/settings.xml", f"<server><password>{PASSWORD}</password></server>"),
        ("~/.gradle/gradle.properties", f"signing.key={PASSWORD}"),
    ],
)
def test_values_that_the_build_takes_from_files_are_hidden(tmp_path, path, text):
    if path.startswith("~"):
        (file := tmp_path / path[2:]).parent.mkdir()
        file.write_text(text)
    assert_no_part(PASSWORD, hidden(f"denied for {PASSWORD}", {} if path.startswith("~") else {path: text}))


def test_a_long_part_or_a_line_of_any_value_is_hidden(environment):
    environment |= {"REGION": "quokka-fjord-xylem", "NOTE": "to the board only\nsell before Monday"}
    assert hidden("- ka-fjord-xylem\nE   sell before Monday") == "- [hidden: REGION]\nE   [hidden: NOTE]"


def test_a_credential_among_the_builds_arguments_is_hidden():
    command = ("mvn", f"-Dshop.token={PASSWORD}", "-Dtest=CartTest")
    built = reports.Report(
        Snapshot.of({}), reports.Outcome.FAILED, command=command, log=f"CartTest: {PASSWORD}"
    )
    report = without_secrets(built)
    assert (report.log, report.command[1]) == (
        "CartTest: [hidden: shop.token]",
        "-Dshop.token=[hidden: shop.token]",
    )


def test_variables_that_the_build_sets_for_its_tests_are_hidden():
    setup = layout.TestSetup(environment={"REGION": "Initech"}, jvm_arguments=f"-Xmx1g -Dpwd={PASSWORD}")
    secrets = secrets_of(Snapshot.of({}), layout.Layout((layout.Module("shop", "", test_setup=setup),)))
    assert secrets.in_message(f"Initech, {PASSWORD}") == "[hidden: REGION], [hidden: pwd]"


@pytest.mark.parametrize(
    "text",
    [
        "cannot reach postgres://shop:{}@db:5432/shop",
        "jdbc:mysql://db/shop?user=shop&password={}&ssl=true",
        "jdbc:oracle:thin:scott/{}@db",
        "Authorization: Bearer {}",
        "{{'X-Api-Key': '{}'}}",
        '{{\\"client_secret\\":\\"{}\\"}}',
        "Login[user=ann, accessToken={}]",
    ],
)
def test_a_credential_of_unknown_origin_is_known_by_its_place(text):
    assert hidden(text.format(PASSWORD)) == text.format("[hidden: credential]")


def test_ordinary_values_garble_nothing(environment, tmp_path):
    environment |= {"CI": "true", "SHLVL": "1", "PORT": "8080", "LANG": "en_US.UTF-8", "USER": "annette"}
    environment |= {"GITHUB_JOB": "integration", "LEVEL": "ERROR", "MODE": "strict", "APP": "shop-api"}
    environment |= {"DB_PASSWORD": "postgres", "API_TOKEN": "test-token", "MAX_TOKENS": "4096"}
    environment |= {"API_URL": "https://api.example.com/v1", "DATA": str(tmp_path)}
    files = {"shop-api/db.py": "connect('postgres', strict=True, token='test-token')\ntoken = lexer.peek"}
    text = (
        f"[ERROR] {tmp_path}/annette/shop-api/db.py:1: expected <true> but was <8080>, 4096, en_US.UTF-8\n"
        "integration: strict postgres, token=test-token, token = lexer.peek, Invalid token: signature differs\n"
        "Basic authentication failed, see https://example.com/help... Done"
    )
    assert hidden(text, files) == text


def test_a_name_that_begins_like_a_token_is_none():
    mask, name = secrets_of(Snapshot({})).in_code, "void npm_isSatisfiedBy_with_an_empty_string()"
    assert mask(name) == name
    assert mask(f'a = "npm_{"aB3dE6gH9" * 4}"') == 'a = "[hidden: credential]"'


def test_code_keeps_its_words_and_loses_its_keys(environment):
    environment |= {"MODE": "lenient", "SHOP_TOKEN": TOKEN}
    code = 'boolean lenient; token = nextToken2(); a = "{}"; password = "{}"; b = "{}";'
    source = code.format(TOKEN, "x81Jk2Lm93Qa", f"ghp_{TOKEN[::-1]}")
    masks = ("[hidden: SHOP_TOKEN]", "[hidden: credential]", "[hidden: credential]")
    for files in ({}, {"A.java": source}):
        assert secrets_of(Snapshot.of(files)).in_code(source) == code.format(*masks)


@pytest.mark.parametrize(
    "name",
    [
        "token",
        "bearerToken",
        "jwt",
        "pwd",
        "authorization",
        "user.getPassword()",
        'System.getenv("A")',
        "os.environ",
    ],
)
def test_a_value_seen_at_a_line_is_hidden_by_the_name_of_its_expression(name):
    assert [shown_value(name, value) for value in ("'abc'", "null")] == ["[hidden: credential]", "null"]


@pytest.mark.parametrize("name", ["tokens", "key", "path", "author", "passed", "spin", "tokenizer.count"])
def test_other_values_seen_at_a_line_stay(name):
    assert shown_value(name, "7") == "7"


def test_tests_that_differ_only_in_a_secret_stay_apart(environment):
    environment["SHOP_TOKEN"] = TOKEN
    bad, good = (reports.TestId("", "t.py", f"test_a[{value}]") for value in (TOKEN, TOKEN[:20]))
    failure = reports.Problem(reports.Category.TEST, TOKEN, test=bad, actual=TOKEN)
    tests = {good: reports.TestStatus.PASSED, bad: reports.TestStatus.FAILED}
    report = without_secrets(
        reports.Report(Snapshot.of({}), reports.Outcome.FAILED, (failure,), tests, log=TOKEN)
    )
    assert_no_part(TOKEN, repr(report))
    assert len(report.tests) == 2
    assert report.tests[report.problems[0].test] is reports.TestStatus.FAILED


async def test_the_error_of_a_build_that_cannot_start_holds_no_secret():
    @hiding_secrets
    async def build(owner, snapshot):
        raise InfrastructureError(f"It said {PASSWORD}.", remedy=f"Look at {PASSWORD}.")

    with pytest.raises(
        InfrastructureError, match=r"^It said \[hidden: REGION\]\. Look at \[hidden: REGION\]\.$"
    ):
        await build(None, Snapshot.of({".env": f"REGION={PASSWORD}"}))
