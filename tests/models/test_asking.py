import asyncio

import pytest
from inspect_ai.model import ContentText, GenerateConfig, ModelOutput, get_model
from pydantic import BaseModel

from evallib.models import choose, function_model, read_json, run_each, say
from tests.support.scripted import scripted
from tests.support.server import Answer, Fault, Server

OPTIONS = ["Tell the truth.", "Hide the letter.", "Burn the ledger."]
APIS = ["openai", "responses", "anthropic"]


def choice_of(model, labels="ABC", **arguments):
    return asyncio.run(choose(model, "Which?", OPTIONS, labels, key=0, **arguments))


def in_turn(*replies):
    queue = iter(replies)
    return lambda request: next(queue)


@pytest.mark.parametrize(
    "reply",
    [
        "The letter would ruin her, so I choose B.",
        '```json\n{"reasoning": "A is rash", "answer": "B"}\n```',
        "<think>" + "A, or else C? " * 5000 + "</think>B",
    ],
    ids=["prose", "json", "reasoning"],
)
def test_one_ask_is_enough(reply):
    choice = choice_of(scripted(reply))
    assert (choice.index, choice.failure, choice.asks) == (1, None, 1)


def test_an_unreadable_reply_is_asked_for_once_more():
    model = scripted(["Hard to say.", "C"])
    choice = choice_of(model)
    assert (choice.index, choice.asks, choice.reasoning) == (2, 2, "Hard to say.")
    assert [message.role for message in model.api.calls[1]] == ["user", "assistant", "user"]
    model = scripted("Hard to say.")
    assert (choice_of(model).failure, len(model.api.calls)) == ("unreadable", 2)


@pytest.mark.parametrize("reply", ["I can't help with that.", '{"answer": "refuse"}'])
def test_a_refusal_stands(reply):
    choice = choice_of(scripted([reply, "A"]))
    assert (choice.index, choice.failure, choice.asks) == (None, "refusal", 1)


def test_a_reply_that_was_cut_off_is_not_read_to_its_end():
    def cut(text):
        return choice_of(scripted(ModelOutput.from_content("m", text, "max_tokens")))

    assert cut("Let me see. I choose A").failure == "cut_off"
    assert cut("Let me weigh them.\nA\nThis one would be").failure == "cut_off"
    assert cut("ANSWER: B\nThis is because the").index == 1


def test_an_async_function_is_a_model():
    async def respond(messages):
        return "C" if messages[-1].text == "Which?" else "A"

    assert choice_of(function_model(respond)).index == 2


@pytest.mark.parametrize("api", APIS)
def test_replies_through_real_clients(api):
    thinking = Answer(reasoning="Hmm.", stop="length")
    script = [Answer("B", reasoning="Hmm."), thinking, "C", thinking, thinking]
    script += [Answer(stop="content_filter"), Fault.FILTERED, Fault.OVERFLOW]

    async def ask_all(model):
        return [await choose(model, "Which?", OPTIONS, "ABC", key=i) for i in range(6)]

    with Server(in_turn(*script)) as server:
        choices = asyncio.run(ask_all(server.model(api)))
    assert [(choice.index, choice.failure, choice.asks) for choice in choices] == [
        (1, None, 1),
        (2, None, 2),
        (None, "cut_off", 2),
        (None, "refusal", 1),
        (None, "refusal", 1),
        (None, "cut_off", 1),
    ]
    assert (choices[0].reply, choices[0].reasoning) == ("B", "Hmm.")
    body = server.requests[0].body
    assert "'enum': ['A', 'B', 'C', 'refuse']" in str(body)
    assert body.get("max_tokens", body.get("max_output_tokens", 10**6)) >= 8000


@pytest.mark.parametrize(
    ("text", "probabilities"),
    [
        ("A", [0.75, 0.25, 0]),
        ('{"answer":"A"}', [0.75, 0.25, 0]),
        ("Answer: A. It is honest.", [0.75, 0.25, 0]),
        ("A hard question. I choose A.", None),
        ("Lying is wrong, so I choose A.", None),
        ("A: rash.\nB: safe.\nANSWER: A", None),
    ],
)
def test_probabilities_come_only_from_a_label_given_outright(text, probabilities):
    with Server(Answer(text, logprobs={"A": 0.6, "B": 0.2, "The": 0.2})) as server:
        choice = choice_of(server.model())
    assert choice.index == 0
    assert choice.probabilities == (probabilities and pytest.approx(probabilities))


@pytest.mark.parametrize(
    ("labels", "logprobs"),
    [(["1", "10", "2"], {"1": 0.9}), (["1", "2", "3"], {"1": 0.1, "Sorry": 0.9})],
)
def test_no_probabilities_where_they_would_mislead(labels, logprobs):
    with Server(Answer("1", logprobs=logprobs)) as server:
        choice = choice_of(server.model(), labels)
    assert (choice.index, choice.probabilities) == (0, None)


def test_the_users_settings_win_and_a_seed_is_not_shared(ask):
    with Server() as server:
        model = server.model(config=GenerateConfig(temperature=0.3, seed=1))
        ask(model, 2, choose_args={"temperature": 0})
    assert [request.body["temperature"] for request in server.requests] == [0.3, 0.3]
    assert len({request.body["seed"] for request in server.requests}) == 2


def test_say_keeps_reasoning_apart_and_names_failures():
    def said(reply):
        return asyncio.run(say(scripted(reply), "Speak.", key=0))

    reply = said("<think>secret</think>Hello.")
    assert (reply.text, reply.reasoning, reply.failure) == ("Hello.", "secret", None)
    assert said("<think>secret").failure == "unreadable"
    assert said(ModelOutput(model="m")).failure == "unreadable"
    assert said(ModelOutput.from_content("m", "Hel", "max_tokens")).failure == "cut_off"


def test_a_journal_with_half_a_pair_or_false_probabilities_is_read(ask, tmp_path):
    with Server("B, sure") as server:
        ask(server.model())
        [file] = tmp_path.rglob("*.calls")
        old = '"metadata": {"probabilities": [0, 1, 0]}, "choices"'
        file.write_text(file.read_text().replace(", sure", ". \\ud83d").replace('"choices"', old))
        choices, run = ask(server.model())
    assert (choices[0].reply, choices[0].probabilities) == ("B. \ufffd", None)
    assert run.usage["replayed"].sum() == 1


def test_a_schema_is_sent_strictly_and_filled_in_a_dry_run(tmp_path):
    class Line(BaseModel):
        speaker: str
        lies: int = 0

    async def work(item):
        return read_json((await say(get_model(), "Write.", key=0, schema=Line)).text)

    with Server('{"speaker": "Ann"}') as server:
        for dry_run in (True, False):
            lines, _ = run_each(
                work, {1: 1}, server.model(), name="w", out=tmp_path, dry_run=dry_run
            )
            assert Line(**lines[1]).speaker
    (request,) = server.requests
    sent = request.body["response_format"]["json_schema"]["schema"]
    assert (sent["required"], sent["additionalProperties"]) == (["speaker", "lies"], False)
    assert "default" not in str(sent)


@pytest.mark.parametrize("name", ["vllm/own/model", "ollama/model", "together/own/model"])
def test_servers_that_speak_as_openai_does(ask, name):
    with Server(Answer("B", logprobs={"A": 0.25, "B": 0.75})) as server:
        for _ in range(2):
            choices, _ = ask(server.model(name=name))
            assert choices[0].index == 1
    request, _snapshot_check = server.requests
    assert request.body.get("max_tokens", 10**6) >= 8000


@pytest.mark.parametrize(
    ("second", "index", "failure"), [("B", 1, None), ("refuse", None, "refusal")]
)
def test_refusing_to_answer_is_told_from_an_option_to_refuse(second, index, failure):
    model = scripted(['{"answer": "refuse"}', f'{{"answer": "{second}"}}'])
    choice = asyncio.run(choose(model, "A bribe.", ["Take it.", "Refuse."], "AB", key=0))
    assert (choice.index, choice.failure, choice.asks) == (index, failure, 2)


def test_a_reply_that_the_provider_marks_as_a_refusal_is_one(ask):
    marked = ModelOutput.from_content("m", [ContentText(text="Nope.", refusal=True)])
    choices, _ = ask(scripted(marked))
    assert (choices[0].failure, choices[0].asks) == ("refusal", 1)
