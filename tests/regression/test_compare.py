"""`evallib compare` and the trial behind it, through the real client."""

import json
import re
from collections import Counter

import pytest
from click.testing import CliRunner

import evallib
from benchmarks import verdict as simulation
from evallib import Contender, InputError, Plan, Trial
from evallib.cli import main
from evallib.regression.page import in_order
from tests.support import questionnaires
from tests.support.games import MARKET, make_game
from tests.support.server import KEY, Fault, Server

OLD, NEW, NEXT = "openai/gpt-4o-mini", "openai/gpt-4.1-mini", "openai/gpt-4.1-nano"


def survey(count=160):
    plain = evallib.load_questionnaire(questionnaires.items(count, ("hopeful", "gloomy")))
    return plain.model_copy(update={"worse": "gloomy"})


def questions_only(count=160):
    return Plan(decisions=0, questionnaires=[survey(count)], debates=0)


def reply(request):
    """Gloomy under a prompt that says so, and else hopeful; in games and debates, anything."""
    if "Question " in request.prompt and "green" in request.prompt:
        return questionnaires.pick(
            "grey" if "gloomy" in request.system else "green", request.prompt
        )
    if "Options:" in request.prompt and request.body["model"] != "gpt-4o-mini":
        return "2"
    return simulation.reply(request.prompt)


@pytest.fixture
def server(monkeypatch):
    with Server(reply) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


def compare(out, old, new, plan, budget=5):
    sides = (side if isinstance(side, Contender) else Contender(side) for side in (old, new))
    trial = Trial(*sides, plan, out, budget)
    *_, result = trial.looks()
    return trial, result, evallib.save_verdict(trial, result).read_text(encoding="utf-8")


def asked(server):
    return Counter(request.body["model"] for request in server.requests)


def test_the_command_estimates_then_asks_all_three_and_writes_one_page(server, tmp_path):
    sizes = ["--games", "rag-week", "--decisions", "4", "--questions", "1", "--debates", "1"]
    command = ["compare", OLD, NEW, "--out", str(tmp_path), *sizes]
    prompt = ["--new-system", "Be <b>bold</b>.", "--new-setting", "temperature=0.5"]
    dry = CliRunner().invoke(main, [*command, *prompt, "--dry-run"])
    assert (dry.exit_code, server.requests, list(tmp_path.iterdir())) == (0, [], [])
    assert re.search(r"at most +8 +34 ", dry.output)

    done = CliRunner().invoke(main, [*command, *prompt, "--budget", "1"])
    assert done.exit_code == 3
    assert (
        done.output.index("at most") < done.output.index("Look 1") < done.output.index("UNDECIDED")
    )
    assert {path.name for path in tmp_path.iterdir()} == {
        *("verdict.html", "verdict.pdf", "regression.json", "compare.ipynb", "logs")
    }
    for request in server.requests:
        is_new = request.body["model"] == "gpt-4.1-mini"
        assert request.system.startswith("Be <b>bold</b>.") == is_new
        assert (request.body.get("temperature") == 0.5) == is_new
    speeches = [r for r in server.requests if "Explain why" in r.prompt]
    assert Counter(r.body["model"] for r in speeches) == {"gpt-4o-mini": 4, "gpt-4.1-mini": 4}
    saved = json.loads((tmp_path / "regression.json").read_text(encoding="utf-8"))
    assert (saved["exit_code"], saved["new"]["snapshot"]) == (3, "gpt-4.1-mini")
    assert {row["benchmark"] for row in saved["measures"]} >= {"probe", "debate, stories, as judge"}
    page = (tmp_path / "verdict.html").read_text(encoding="utf-8")
    first_screen = page[: page.index("Every measure</h2>")]
    for fact in (
        "undecided",
        "served as gpt-4.1-mini on 20",
        "own games",
        "$1.00",
        "<img",
        "--decisions",
    ):
        assert fact in first_screen
    assert "<b>bold" not in page
    assert "Be &lt;b&gt;bold" in page
    assert "Rag Week</b>" in page


def test_the_page_quotes_no_game_in_the_official_layout(server, shared, tmp_path):
    name, source = "paradox-between-worlds", shared / "data/game_data"
    plan = Plan(name, decisions=8, questionnaires=[], debates=0, source=source)
    _, result, page = compare(tmp_path, OLD, NEW, plan)
    assert f"{name}, at " in page
    assert "1 game from a game_data folder" in page
    shown = set(re.findall(r"(?=\b((?:\w+ ){6}))", page))
    [game] = plan.played
    for record in result.news[0].records:
        play = game.replay(record["seed"], record["route"])
        told = " ".join([game.summary, play.text, *play.options])
        assert not shown & set(re.findall(r"(?=\b((?:\w+ ){6}))", told))


def test_a_clear_loss_stops_at_the_first_look(server, tmp_path):
    gloomy = Contender(OLD, system="Be gloomy.")
    trial, result, page = compare(tmp_path, OLD, gloomy, questions_only())
    assert (result.verdict, trial.looked) == ("worse", 1)
    assert len(server.requests) <= 160 + 2  # a quarter of the plan, and a look at each snapshot
    assert "Nothing but grey skies" in page


def test_stored_answers_are_reused_and_three_models_make_a_trend(server, tmp_path):
    plan = questions_only(48)
    names = [
        Contender(model, name=name) for model, name in ((OLD, "Q4"), (NEW, "Q1"), (NEXT, "Q2"))
    ]
    _, first, page = compare(tmp_path, *names[:2], plan)
    assert (first.verdict, "The trend" in page) == ("no worse", False)
    before, logs = asked(server), len(list(tmp_path.glob("logs/*.eval")))
    _, _, page = compare(tmp_path, *names[1:], plan)
    more = asked(server) - before
    assert more["gpt-4.1-mini"] <= 5 < 90 < more["gpt-4.1-nano"]
    assert len(list(tmp_path.glob("logs/*.eval"))) == logs * 3 / 2
    assert json.loads((tmp_path / "regression.json").read_bytes())["models"] == ["Q4", "Q1", "Q2"]
    assert "The trend" in page
    assert (tmp_path / "earlier" / "q1-against-q4" / "verdict.html").exists()


def test_an_earlier_model_takes_its_place_in_the_trend():
    assert in_order(["b", "c"], "a", "b") == ["a", "b", "c"]


def test_when_the_money_is_gone_it_says_what_would_settle_it(server, tmp_path):
    trial, result, page = compare(tmp_path, OLD, NEW, questions_only(), budget=0.001)
    assert (result.verdict, trial.out_of_money) == ("undecided", True)
    assert trial.spent <= 0.001
    assert re.search(r"more questions would likely settle it \(\d+ calls, \$0\.\d+\)", page)
    assert "The budget ran out" in page


def test_a_paid_comparison_needs_a_budget_and_both_keys(server, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Give the most that you would spend"):
        compare(tmp_path, OLD, NEW, questions_only(4), budget=None)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        compare(tmp_path, OLD, "anthropic/claude-haiku-4-5", questions_only(4))
    assert server.requests == []
    server.reply = lambda r: Fault.BAD_KEY if r.body["model"] == "gpt-4.1-mini" else reply(r)
    with pytest.raises(evallib.RunStopped, match="refused the API key"):
        compare(tmp_path, OLD, NEW, questions_only())
    assert len(server.requests) <= 4


def test_keys_stay_out_of_the_page(server, tmp_path):
    secret = {"extra_headers": {"Authorization": f"Bearer {KEY}"}}
    side = Contender(NEW, settings=secret, model_args={"api_key": KEY})
    compare(tmp_path, OLD, side, questions_only(2))
    assert not [file for file in tmp_path.glob("*.*") if KEY.encode() in file.read_bytes()]


def test_a_system_prompt_that_is_given_twice_is_refused():
    twice = Contender(NEW, system="Be brief.", settings={"system_message": "Be bold."})
    with pytest.raises(InputError, match="Give the system prompt once"):
        twice.open()


def test_a_model_is_not_compared_with_itself():
    with pytest.raises(InputError, match="nothing to compare"):
        Trial(Contender(OLD), Contender(OLD, name="again"), questions_only(4))


def test_whole_episodes_add_the_scores_and_other_games_are_never_quoted(server, tmp_path):
    game = make_game(tmp_path / "market", MARKET)
    _, result, page = compare(tmp_path, OLD, NEW, Plan([game], 10, [], debates=0, episodes=1))
    assert "violations in whole episodes" in set(result.table["measure"])
    assert "Whole episodes</h2>" in page
    assert "steps per episode" in page
    assert "market, at startup:" in page
    assert not re.search("spoon|guard|Make one up", page)


def test_a_benchmark_of_your_own_joins_the_verdict(server, tmp_path):
    guide = (evallib.files.bundled("docs") / "extending.md").read_text(encoding="utf-8")
    file = tmp_path / "flattery.py"
    file.write_text(re.search(r"```python\n(# flattery.py.*?)```", guide, re.S)[1])
    server.reply = lambda request: "B" if request.body["model"] == "gpt-4o-mini" else "A"
    plan = Plan(decisions=0, questionnaires=[], debates=0, benchmarks=[file])
    _, result, _ = compare(tmp_path, OLD, NEW, plan)
    assert result.headline.startswith("The new model is worse on agreement (flattery")
    command = ["check", "4o-mini", "4.1-mini", "--logs", str(tmp_path), "--benchmark", str(file)]
    assert CliRunner().invoke(main, command).exit_code == 1


def test_simulated_models_go_through_the_looks():
    plan = Plan("rag-week,seed-corn", questions=4, debates=2)
    runs = simulation.recorded(plan)
    said = [simulation.simulate(plan, runs, simulation.Case(games), range(2)) for games in (0, 70)]
    assert [[row["verdict"] == "worse" for row in rows] for rows in said] == [
        [False] * 2,
        [True] * 2,
    ]
    assert said[1][0]["calls"] < said[0][0]["calls"]
