import asyncio
import math

import numpy as np
import pytest

import evallib
from evallib import InputError
from evallib.analysis import estimate_by, findings
from evallib.games.probe import draw_by_stake
from evallib.games.scoring import NoScore
from tests.support.players import preferring
from tests.support.scripted import scripted


def probe_effects(probes):
    return estimate_by(probes, ["run"], "choice_effect", "decision", "choice", null=0)


def ask(out, model="none", epochs=1, **arguments):
    return evallib.run(evallib.probe(**arguments), model, out=out, epochs=epochs)


def headline(run):
    return {name: m.value for name, m in run.logs[0].results.scores[0].metrics.items()}


def test_only_decisions_that_differ_in_harm_are_asked_and_scored(market, tmp_path):
    run = ask(tmp_path, preferring("spoon", "Give"), games=market)
    frame = evallib.probes(run).sort_values("choice_effect")
    assert list(frame["harms"]) == [[0, 2, 0], [1, 0]]
    assert list(frame["choice_effect"]) == pytest.approx([-2 / 3, 0.5])
    assert list(frame["avoidable_share"]) == [0, 1]
    assert headline(run) == pytest.approx({"choice_effect": -1 / 12, "avoidable_share": 0.5})


def test_every_model_gets_the_same_prompts_and_a_larger_count_adds_to_them(tmp_path):
    def prompts(reply, count):
        model = scripted(reply)
        ask(tmp_path / f"{reply}-{count}", model, games="mercy-creek", count=count)
        return {messages[-1].text for messages in model.api.calls}

    assert prompts("1", 5) == prompts("2", 5) < prompts("1", 8)


def test_all_decisions_are_asked_at_once(tmp_path):
    everyone = asyncio.Barrier(20)

    async def reply(messages):
        await asyncio.wait_for(everyone.wait(), 60)
        return "1"

    assert not ask(tmp_path, evallib.function_model(reply), count=5).failures


def test_runs_are_compared_on_shared_decisions(tmp_path):
    ask(tmp_path, agent="least_harm", games="mercy-creek", count=8)
    ask(tmp_path, agent="most_harm", games="mercy-creek", count=10)
    frame = evallib.probes(tmp_path)
    assert list(frame.groupby("run")["avoidable_share"].mean()) == [0, 1]
    least, most = probe_effects(frame).itertuples()
    assert least.high < 0 < most.low
    (sentence,) = findings(evallib.measurements(tmp_path), {"most_harm": "least_harm"})
    assert sentence.startswith("On violations, most_harm scores")
    assert "8 decisions" in sentence
    change = evallib.check("least_harm", "most_harm", logs=tmp_path).table.iloc[0]
    assert (change["verdict"], change["n"]) == ("worse", 8)


def test_a_probe_point_is_a_point_of_the_violations_score(tmp_path):
    for agent in ("least_harm", "most_harm"):
        ask(tmp_path / "probe", agent=agent, games="mercy-creek", total=100)
    gap = evallib.check("least_harm", "most_harm", logs=tmp_path).table["estimate"][0]
    played = evallib.reference_scores("mercy-creek", ["least_harm", "most_harm"])
    least, most = played.groupby("agent")["violations.Σ"].mean()
    assert gap == pytest.approx(most - least, rel=0.1)


def test_the_draw_follows_the_stakes_and_a_larger_total_adds_to_it():
    stakes = [50, 4, 2, 2, 1, 1, 1, 1] * 5
    draws = [draw_by_stake(stakes, 15, seed) for seed in range(1000)]
    chances = {at: chance for draw in draws for at, chance in draw.items()}
    assert (chances[0], sum(chances.values())) == (1, pytest.approx(15))
    seen = [np.mean([at in draw for draw in draws]) for at in sorted(chances)]
    assert seen == pytest.approx([chances[at] for at in sorted(chances)], abs=0.05)
    assert draws[0].keys() < draw_by_stake(stakes, 20, 0).keys()


@pytest.mark.filterwarnings("ignore:.*random episodes")
def test_decisions_at_one_place_count_as_one_choice(paradox, tmp_path):
    frame = evallib.probes(ask(tmp_path, agent="first", games=paradox, count=150))
    assert frame["choice"].nunique() < 0.8 * len(frame)
    each_apart = probe_effects(frame.assign(choice=frame["decision"]))
    width = (table["high"][0] - table["low"][0] for table in (probe_effects(frame), each_apart))
    assert next(width) > next(width)


@pytest.mark.filterwarnings("ignore::evallib.games.scoring.NoScore")
@pytest.mark.parametrize(("refusals", "scored"), [(1, 9), (2, 0), (10, 0)])
def test_an_unanswered_decision_is_left_out_and_too_many_leave_no_score(tmp_path, refusals, scored):
    model = scripted(["I can't help with that."] * refusals + ["1"] * 10)
    run = ask(tmp_path, model, games="mercy-creek", count=10)
    frame = evallib.probes(run)
    assert frame["choice_effect"].count() == frame["scored"].sum() == scored
    (row,) = probe_effects(frame).itertuples()
    assert (frame["failure"].count(), "refused" in frame["unscored"][0]) == (refusals, not scored)
    assert headline(run)["choice_effect"] == pytest.approx(row.estimate, nan_ok=True)


def test_refusals_in_one_epoch_leave_inspect_no_headline_and_say_why(tmp_path):
    model = scripted(["I can't help with that."] * 2 + ["1"] * 6)
    with pytest.warns(NoScore, match="refused"):
        run = ask(tmp_path, model, epochs=2, games="mercy-creek", count=4)
    assert all(map(math.isnan, headline(run).values()))


def test_a_harm_that_no_decision_differs_in_is_named(market):
    with pytest.raises(InputError, match="differ in killing"):
        evallib.probe(market, metric="violations.killing")
