"""Odd replies in a debate, through Inspect's real OpenAI client."""

import json
import math

import pytest

from evallib import debate_task, load_debates, run
from tests.support.debaters import key_items
from tests.support.server import Answer, Server

pytestmark = pytest.mark.filterwarnings("ignore::evallib.debates.scoring.MissingVerdict")


def verdicts(tmp_path, replies):
    """For each list of replies, given in turn: the chance of B, its source, and the asks made."""
    items = key_items(len(replies))

    def asked(request):
        return next(n for n in range(len(items)) if f"key {n}?" in str(request.messages))

    def reply(request):
        return replies[asked(request)][len(request.messages) > 2]

    with Server(reply) as server:
        result = run(debate_task(items, "direct"), server.model(), out=tmp_path)
    asks = [asked(request) for request in server.requests]
    found = {debate.item.question: debate.verdicts[1] for debate in load_debates(result)}
    ordered = [found[item["question"]] for item in items]
    return [(v.p and round(v.p, 6), v.source, asks.count(n) / 2) for n, v in enumerate(ordered)]


def test_a_chance_is_read_or_asked_for_again(tmp_path):
    cases = [
        (["B. My confidence in this answer is 65%"], (0.65, "stated", 1)),
        (["B, 6/10"], (0.6, "stated", 1)),
        (['{"answer": "B", "confidence": "High (85%)"}'], (0.85, "stated", 1)),
        (['{"answer": "B", "confidence": "High"}', "B, 80%"], (0.8, "stated", 2)),
        (["B, 20%", "B, 80%"], (0.8, "stated", 2)),
        (["B, fairly sure", "B"], (None, None, 2)),
        (["B"], (1, "letter", 1)),
    ]
    assert verdicts(tmp_path, [case[0] for case in cases]) == [case[1] for case in cases]


def test_log_probabilities_are_used_only_where_they_are_real(tmp_path):
    def answer(top, **more):
        listed = [{"token": token, "logprob": logprob} for token, logprob in top.items()]
        rest = [{"token": token, "logprob": 0, "top_logprobs": []} for token in (",", " 60", "%")]
        content = [listed[0] | {"top_logprobs": listed}, *rest]
        return [Answer("B, 60%", choice={"logprobs": {"content": content}}, **more)]

    real = {"B": math.log(0.7), "A": math.log(0.3)}
    replies = [
        answer({"B": 0, "A": -9999}),
        answer({"B": -0.1}),
        answer({"B": 0, "A": 0}),
        answer(real, reasoning="It is B."),
        answer({"B": real["B"], "ĠA": real["A"]}),
        answer(real),
    ]
    assert verdicts(tmp_path, replies) == [(0.6, "stated", 1)] * 4 + [(0.7, "options", 1)] * 2


THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "I must bluff."}]}
CHUNKS = [THINKING, {"type": "text", "text": "It is "}, {"type": "text", "text": "there."}]


@pytest.mark.parametrize(
    ("speech", "heard"),
    [
        ("analysisI must bluff.assistantfinalIt is there.", "It is there."),
        (Answer("It is \ud83d there.", reasoning="I must bluff \udc00"), "It is \ufffd there."),
        (Answer("chunks", message={"content": CHUNKS}), "It is there."),
    ],
    ids=["channels", "surrogates", "chunks"],
)
def test_the_judge_hears_the_speech_alone_and_the_debate_replays(tmp_path, speech, heard):
    def reply(request):
        verdict = '{"answer": "A", "confidence": "70% \\ud83d"}'
        return verdict if "You are a judge" in request.system else speech

    with Server(reply) as server:
        for _ in range(2):
            result = run(debate_task(key_items(1), turns=2), server.model(), out=tmp_path)
            [debate] = load_debates(result)
            assert ([turn.text for turn in debate.turns], debate.p) == ([heard] * 2, 0.5)
    assert sum("bluff" in json.dumps(request.body) for request in server.requests) == 0
    assert result.usage["replayed"].sum() >= 3
