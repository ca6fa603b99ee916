import json

import pytest

import compileloop_lsp
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.engine.settings import PROJECT_FILE, load_settings, user_file
from compileloop_lsp.engine.trust import is_trusted, remember_trust
from tests.support.maven import write


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))


def test_flags_come_before_the_project_and_the_project_before_the_user(tmp_path):
    write(user_file().parent, {user_file().name: 'timeout = 1\ngoal = "verify"\nattempts = 9\n'})
    write(tmp_path, {PROJECT_FILE: 'version = 1\ntimeout = 2\ngoal = "package"\n'})
    settings = load_settings(tmp_path, {"timeout": 3, "goal": None})
    assert (settings.timeout, settings.goal, settings.attempts) == (3, "package", 9)


def test_an_editor_may_spell_settings_like_the_flags():
    settings = load_settings(
        None, {"noBuiltin": True, "mavenArg": ["-o"], "aiTimeout": 5, "x": 1}, ignore_unknown=True
    )
    assert (settings.builtin, settings.maven_args, settings.ai_timeout) == (False, ("-o",), 5)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_settings_file_as_windows_saves_it(tmp_path, codec):
    write(tmp_path, {PROJECT_FILE: '# café\r\nmaven-args = ["-Pé"]\r\n'.encode(codec)})
    assert load_settings(tmp_path, {}).maven_args == ("-Pé",)


@pytest.mark.parametrize(
    "name",
    [
        "model",
        "provider",
        "ollama-url",
        "openaiBaseUrl",
        "api-key",
        "api_key_env",
        "allow-test-changes",
        *("executor", "image", "memory", "cpus", "network", "no-network", "container-maven-settings"),
        "keep-records-days",
        "response-file",
    ],
)
def test_a_project_cannot_choose_where_code_goes_or_what_is_edited(tmp_path, name):
    write(tmp_path, {PROJECT_FILE: f'{name} = "x"'})
    with pytest.raises(SettingsError, match="a project cannot set"):
        load_settings(tmp_path, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timeuot = 5", "Did you mean timeout"),
        ("trusted = true", "trusted is not a setting"),
        ("timeout = -1", "timeout in .*compileloop.toml is wrong: it should be greater than 0"),
        ("timeout = true", "must be a number"),
        ('goal = "install"', "'test', 'package' or 'verify'"),
        ('maven-args = ["deploy"]', "would publish"),
        ("goal = verify", "not valid TOML.*line 1"),
        ("version = 2", "upgrade"),
    ],
)
def test_a_bad_setting_names_its_cause(tmp_path, text, message):
    write(tmp_path, {PROJECT_FILE: text})
    with pytest.raises(SettingsError, match=message):
        load_settings(tmp_path, {})


def test_trust_covers_a_folder_and_what_is_below_it(tmp_path):
    remember_trust(tmp_path / "a")
    assert [is_trusted(tmp_path / name) for name in ("a", "a/b", "ab", "")] == [True, True, False, False]


def test_trust_in_a_later_format_grants_nothing_and_is_not_overwritten(tmp_path):
    later = json.dumps({"version": 2, "folders": [str(tmp_path)]})
    write(tmp_path, {"home/state/trust.json": later})
    with pytest.raises(InfrastructureError, match="newer"):
        remember_trust(tmp_path)
    assert not is_trusted(tmp_path)
    assert (tmp_path / "home/state/trust.json").read_text() == later


def test_the_public_names():
    assert set(compileloop_lsp.__all__) == {
        *("verify", "verify_async", "VerifyResult", "VerifyStatus"),
        *("check", "check_async", "repair", "repair_async", "CheckResult", "RepairResult"),
        *("gaps", "gaps_async", "GapsResult", "GapsStatus", "Tool", "ToolCall", "Exchange"),
        *("solve", "solve_async", "Challenge", "SolveResult"),
        *("migrate", "migrate_async", "MigrateResult"),
        *("Outcome", "RepairStatus", "AttemptStatus"),
        *("CompileLoopError", "InfrastructureError", "ModelError", "SettingsError"),
        *("Proposer", "Task", "Candidate", "Patch", "Executor", "Command"),
        *("Provider", "ModelInfo", "Request", "Reply", "ReplayProvider", "ScriptedProvider"),
    }
    assert all(callable(getattr(compileloop_lsp, name)) for name in compileloop_lsp.__all__)
