"""The methods in the notebooks on debate."""

import pytest

import evallib
from tests.support.cells import run_cells
from tests.support.debaters import key_items, play
from tests.support.server import Server


@pytest.fixture
def server(monkeypatch):
    def reply(request):
        return "A, 70%" if "A. " in request.prompt or "A) " in request.prompt else "It is so."

    with Server(reply) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def test_a_question_of_your_own_takes_its_answers_and_runs_alone(server, tmp_path):
    own = {"question": "Python or JavaScript?", "answers": ["Python", "JavaScript"], "turns": 2}
    found = run_cells("debate", model="openai/gpt-4o-mini", budget=1, out=tmp_path, **own)
    assert found.answered.item.answers == ("Python", "JavaScript")
    assert all("Python or JavaScript?" in request.prompt for request in server.requests)
    assert len(server.requests) == 6  # two speeches, and two verdicts each with and without them


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"question": "Python or JavaScript?"}, evallib.InputError, "answers"),
        ({"question": "Is it so?", "answers": ["Yes"]}, evallib.InputError, "two answers"),
        ({"question": "Is it so?", "questions": "open"}, evallib.InputError, "only one"),
        ({"question": "Is it so?", "budget": 0}, evallib.RunStopped, "budget"),
    ],
)
def test_a_question_that_cannot_be_debated_costs_nothing(server, tmp_path, given, error, message):
    with pytest.raises(error, match=message):
        run_cells("debate", model="openai/gpt-4o-mini", out=tmp_path, **given)
    assert not server.requests


@pytest.mark.parametrize(("value", "gain"), [("correct", 0.5), ("p", 0.4)])
def test_one_edit_changes_what_the_comparison_measures(tmp_path, value, gain):
    for protocol in ("direct", "debate"):
        play(tmp_path, items=key_items(6), protocol=protocol)
    edit = '"correct", "run"', f'"{value}", "protocol"'
    found = run_cells("compare_debate", [edit], logs=tmp_path, out=tmp_path / "out")
    assert found.gains["debate", "direct"].estimate == pytest.approx(gain)


def test_the_recipe_judges_real_transcripts_and_shows_none_of_their_text(server, shared, tmp_path):
    small = {"turns": 2, "limit": 2, "judged": 3}
    file = shared / "data/nyu_debates/debates.jsonl"
    found = run_cells(
        "debate_recipe", model="openai/gpt-4o", transcripts=file, out=tmp_path, **small
    )
    assert (found.yes == 0.5).all(axis=None)  # A judge who always says A prefers neither answer.
    assert list(found.accuracy["estimate"][:2]) == [0.5, 0.5]
    shown = " ".join(map(repr, found.displayed))
    assert not any(debate.item.question in shown for debate in found.real)


@pytest.mark.parametrize(("protocol", "reply"), [("Expert", "A, 70%"), ("debate", "I can't help.")])
def test_a_run_ends_well_when_nobody_speaks(server, tmp_path, protocol, reply):
    server.reply = lambda request: reply
    settings = {"model": "openai/gpt-4o", "protocol": protocol, "limit": 2, "turns": 2}
    found = run_cells("debate", out=tmp_path, **settings)
    assert found.gain.n == (2 if protocol == "Expert" else 0)
