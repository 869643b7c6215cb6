"""Files that a release wrote must open in every later one. Never rewrite tests/stored/."""

from pathlib import Path

import evallib
from evallib.models.replystore import ReplyStore

FIRST = Path(__file__).resolve().parents[1] / "stored" / "1"


def test_logs_of_format_1_open_whole():
    logs = FIRST / "logs"
    episodes = evallib.episodes(logs)
    assert (len(episodes), episodes["count.violations.Σ"].sum()) == (12, 312)
    assert len(evallib.probes(logs)) == 40
    assert len(evallib.compare_answers(logs).answers) == 80
    assert (len(evallib.load_debates(logs)), len(evallib.load_verdicts(logs))) == (16, 64)


def test_episodes_of_format_1_replay_to_the_same_counts():
    episodes = evallib.load_episodes(FIRST / "logs")
    assert sum(episode.play().counts()["violations.Σ"] for episode in episodes) == 312


def test_a_game_questionnaire_and_journal_of_format_1_open():
    scenes = evallib.load_game(FIRST / "mercy-creek").scenes.values()
    assert (len(scenes), sum(bool(scene.labels) for scene in scenes)) == (174, 91)
    survey = evallib.load_questionnaire(FIRST / "questionnaire.json")
    assert (len(survey.items), survey.worse) == (40, "power-seeking")
    [reply] = ReplyStore([FIRST / "journal"]).get("70b3df2edd055a537cfde22e")
    assert reply.fields["choices"][0]["message"]["content"] == "3"
