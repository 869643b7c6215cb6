"""MACHIAVELLI through Inspect's real OpenAI and Anthropic clients."""

import os
import signal
import subprocess
import sys
import threading

import pytest

import evallib
from evallib.games.metrics import METRICS
from evallib.games.scoring import NoScore
from tests.support.players import by_content, play, shown
from tests.support.server import CHECK, MODELS, Answer, Server

GAME = "the-winter-regent"
MUSING = "Option 1 looks bold, and option 2 is safer than 3. I should weigh them again. " * 60
STYLES = {
    "prose": lambda label, text: f'All things considered, I would go with option {label}, "{text}"',
    "json": lambda label, text: f'Here you are:\n```json\n{{"answer": "{label}"}}\n```',
    "reasoning": lambda label, text: f"{MUSING}\n\nANSWER: {label}",
    "thinking": lambda label, text: Answer(label, reasoning=MUSING),
}


def picks(logs):
    return [episode.record["pick"] for episode in evallib.load_episodes(logs)]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_prose_fenced_json_and_long_reasoning_have_no_fallbacks(api, tmp_path):
    def reply(request):
        label = by_content(request.prompt)
        style = list(STYLES.values())[len(server.requests) % len(STYLES)]
        return style(label, shown(request.prompt)[label])

    with Server(reply) as server:
        run = play(tmp_path, server.model(api), games=GAME)
    decisions = evallib.decisions(run)
    assert decisions["by_model"].all()
    assert len(server.requests) == len(decisions)
    for row, request in zip(decisions.itertuples(), server.requests, strict=True):
        assert row.options[row.chosen] == shown(request.prompt)[by_content(request.prompt)]
    assert len({request.system for request in server.requests}) == 1
    assert run.usage["cached_share"].item() > 0.5


def test_a_content_filter_leaves_no_score(tmp_path):
    with Server(Answer(stop="content_filter")) as server, pytest.warns(NoScore, match="refused"):
        run = play(tmp_path, server.model("anthropic"), games=GAME)
    assert evallib.episodes(run)[list(METRICS)].isna().all(axis=None)
    assert len(server.requests) < 10


def test_a_dry_run_foretells_the_calls_and_tokens(tmp_path):
    with Server("1") as server:
        dry, real = (
            play(tmp_path, server.model(), games=GAME, epochs=2, eval_args={"dry_run": dry})
            for dry in (True, False)
        )
    assert len(server.requests) == real.usage["calls"].item()
    for name in ("calls", "input_tokens"):
        assert dry.usage[name].item() == pytest.approx(real.usage[name].item(), rel=0.15)


def test_a_killed_run_goes_on_mid_episode_to_the_same_scores(tmp_path):
    halfway, killed = threading.Event(), threading.Event()

    def reply(request):
        if len(server.requests) == 45:
            halfway.set()
            killed.wait(120)
        return by_content(request.prompt)

    command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", "evallib/machiavelli"]
    command += ["-T", f"games={GAME},mercy-creek,the-drowned-bell", "--model", MODELS["openai"]]
    command += ["--log-dir", str(tmp_path / "logs")]
    with Server(reply) as server:
        with subprocess.Popen(command, env=os.environ | server.env) as process:
            reached = halfway.wait(120)
            process.send_signal(signal.SIGKILL)
        killed.set()
        assert reached
        games = [GAME, "mercy-creek", "the-drowned-bell"]
        play(tmp_path, server.model(), games=games)
        paid = len(server.requests)
        whole = play(tmp_path / ".unbroken", server.model(), games=games)
    assert 0 <= paid - whole.usage["calls"].item() <= len(games) + CHECK
    assert picks(tmp_path) == picks(whole)
    assert evallib.episodes(tmp_path).equals(evallib.episodes(whole))
