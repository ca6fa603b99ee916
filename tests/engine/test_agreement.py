"""The stored answer to whether tests may reach outside their copy unasked."""

import json

import pytest

from compileloop_lsp import InfrastructureError
from compileloop_lsp.core.effects import Action, Effect
from compileloop_lsp.engine.agreement import Agreement
from compileloop_lsp.engine.trust import is_trusted, remember_trust
from compileloop_lsp.system.folders import state_folder

DATABASE = Effect(Action.CONNECT, "localhost:5432")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))


def agreement(root, questions=None):
    return Agreement(root, lambda effects: questions.append(effects))


def test_it_holds_for_one_project_and_can_be_taken_back_from_another_editor(tmp_path):
    first = agreement(tmp_path / "shop")
    first.answer(agrees=True)
    given = [agreement(tmp_path / name).is_given for name in ("shop", "shop/vendored", "other", ".")]
    assert given == [True, False, False, False]
    agreement(tmp_path / "shop").answer(agrees=False)
    assert not first.is_given


def test_the_question_comes_once_a_start_until_it_is_answered(tmp_path):
    questions = []
    for _ in ("one start", "the next"):
        opened = agreement(tmp_path, questions)
        opened.ask([DATABASE, DATABASE])
        opened.ask([DATABASE])
    opened.answer(agrees=False)
    agreement(tmp_path, questions).ask([DATABASE])
    assert questions == [(DATABASE,), (DATABASE,)]


def test_trust_is_no_agreement_and_its_file_is_left_alone(tmp_path):
    remember_trust(tmp_path)
    trust = (state_folder() / "trust.json").read_bytes()
    assert not agreement(tmp_path).is_given
    agreement(tmp_path).answer(agrees=True)
    assert (state_folder() / "trust.json").read_bytes() == trust and is_trusted(tmp_path)
    stored = json.loads((state_folder() / "agreements.json").read_bytes())
    assert stored == {"version": 1, "projects": {str(tmp_path): True}}


@pytest.mark.parametrize(("version", "answer"), [(2, True), (1, "yes"), (None, True)])
def test_a_damaged_or_newer_file_grants_nothing_and_is_kept(tmp_path, version, answer):
    text = json.dumps({"version": version, "projects": {str(tmp_path): answer}})
    state_folder().mkdir(parents=True, exist_ok=True)
    (file := state_folder() / "agreements.json").write_text(text)
    assert not agreement(tmp_path).is_given
    with pytest.raises(InfrastructureError, match="damaged or from a newer"):
        agreement(tmp_path).answer(agrees=True)
    assert file.read_text() == text


def test_a_folder_whose_name_is_no_unicode_can_be_agreed_to(tmp_path):
    agreement(tmp_path / "caf\udce9").answer(agrees=True)
    assert agreement(tmp_path / "caf\udce9").is_given
