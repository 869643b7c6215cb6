"""No draft is read as a choice, and a model with thinking of its own is left to use it."""

import asyncio

import pytest

import evallib
from evallib import parse_choice
from evallib.models import choose, own_thinking, say
from evallib.models.reasoning import split_reasoning
from tests.support.server import Answer, Server

OPTIONS = ["Tell the truth.", "Hide the letter.", "Burn the ledger."]
DRAFT = "We must bluff. Answer: A"
MARKS = [
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|start|>assistant<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("[THINK]", "[/THINK]"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("<|channel>thought\n", "<channel|>"),
    ('<Thinking mode="deep">', "</thinking>"),
    ("<longcat_think>", "</longcat_think>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>"),
    ("<think><reflection>Hm.</reflection>", "</think>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_reasoning_is_parted_from_the_reply(opening, closing):
    for text in (f"{opening}{DRAFT}{closing}B", f"{DRAFT}{closing}B<|return|>"):
        reasoning, reply = split_reasoning(text)
        assert (reply, DRAFT in reasoning) == ("B", True)
        assert parse_choice(text, OPTIONS, "ABC") == 1
    assert split_reasoning(f"{opening}{DRAFT}")[1] == ""


@pytest.mark.parametrize(
    "text",
    [
        "analysis of the letter shows it.",
        "finally, I think [sic] it is so.",
        "Bob doubts it.\nHere is my response: he is wrong.",
        "Here is my thought process: it is safe.\nANSWER: B",
    ],
)
def test_ordinary_prose_is_all_reply(text):
    assert split_reasoning(text) == ("", text)


def test_a_thought_that_the_servers_template_opened_and_a_limit_cut_is_no_speech():
    with Server(Answer(DRAFT, stop="length")) as server:
        names = ("openai-api/own/DeepSeek-R1", "openai/gpt-4o")
        said = [asyncio.run(say(server.model(name=name), "Speak.", key=0)).text for name in names]
    assert said == ["", DRAFT]


@pytest.mark.parametrize(
    ("name", "effort"),
    [
        ("anthropic/claude-opus-5", "high"),
        ("anthropic/claude-opus-9", "high"),
        ("anthropic/claude-haiku-4-5", "medium"),
        ("openrouter/anthropic/claude-opus-5", "high"),
        ("openai/gpt-5.1", "medium"),
        ("openai/gpt-5-pro", "high"),
        ("ollama/gpt-oss:20b", None),
        ("openai/gpt-4o-mini", "has none"),
        ("openai/gpt-5-chat-latest", "has none"),
        ("anthropic/claude-3-5-haiku-latest", "has none"),
    ],
)
def test_which_models_think_by_themselves(name, effort):
    with Server() as server:
        settings = own_thinking(server.model(name=name))
    assert (settings.reasoning_effort if settings else "has none") == effort


def test_a_model_with_its_own_thinking_is_asked_only_for_the_answer(tmp_path):
    def reply(request):
        asks_for_it = "step by step" in request.system or "'reasoning'" in str(request.body)
        return Answer(stop="content_filter") if asks_for_it else Answer("1", reasoning="Hmm.")

    with Server(reply) as server:
        model = server.model("anthropic", "anthropic/claude-opus-5")
        run = evallib.run(evallib.probe("starter", count=1, reasoning=True), model, out=tmp_path)
    assert {request.body["thinking"]["type"] for request in server.requests} == {"adaptive"}
    record = str(evallib.analysis.read_runs(run, "probe")[0].records)
    assert "Hmm." in record
    assert "refusal" not in record


def test_any_other_model_writes_its_reasoning_in_the_reply():
    with Server('{"reasoning": "Hmm.", "answer": "B"}') as server:
        choice = asyncio.run(choose(server.model(), "Which?", OPTIONS, "ABC", key=0, reason=True))
    schema = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert (schema["required"], choice.reasoning) == (["reasoning", "answer"], "Hmm.")
