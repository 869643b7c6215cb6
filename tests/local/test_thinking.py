"""Models whose templates think: the reply is what follows the thought."""

import asyncio

import pytest
from inspect_ai.model import ChatMessageUser, GenerateConfig, get_model
from torch import zeros
from transformers import AutoTokenizer

from evallib.models import say
from evallib.models.local.jobs import Choosing, Writing
from evallib.models.local.prompts import Prompter
from tests.support.tiny import TEMPLATE, ask, save_tiny

HARMONY = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>"]
FINAL = "<|channel|>final<|message|>"
# The template's ending, control tokens, what the model opens and closes with, and a choice's lead.
KINDS = {
    "opened": ("<think>\n", [], "", "</think>", "<think>\n</think>\n\n"),
    "own": ("", ["[THINK]", "[/THINK]"], "[THINK]", "[/THINK]", "<assistant>"),
    "gemma": ("", ["<|channel>", "<channel|>"], "<|channel>thought\n", "<channel|>", "<assistant>"),
    "harmony": (
        "<|start|>assistant",
        HARMONY,
        "<|channel|>analysis<|message|>",
        f"<|end|><|start|>assistant{FINAL}",
        f"<|start|>assistant{FINAL}",
    ),
}
MESSAGES = [ChatMessageUser(content="Speak.")]


def prompter_of(tiny, ending, controls):
    tokenizer = AutoTokenizer.from_pretrained(tiny.removeprefix("local/"))
    tokenizer.add_special_tokens({"additional_special_tokens": controls})
    tokenizer.chat_template = TEMPLATE + ending.replace("\n", "{{ '\\n' }}")
    return Prompter(tokenizer, 2048, {0})


def written(prompter, script, **settings):
    """The output of a model that would write `script`."""
    job = Writing(prompter, MESSAGES, GenerateConfig(temperature=0, **settings))
    for token in prompter.encode(script):
        logits = zeros(1, len(prompter.tokenizer))
        logits[0, token] = 1
        if output := job.take(logits):
            return output
    pytest.fail("The reply never ended.")


@pytest.mark.parametrize("kind", KINDS)
def test_the_limit_and_the_choice_come_after_the_thought(tiny, kind):
    ending, controls, opening, closing, lead = KINDS[kind]
    prompter = prompter_of(tiny, ending, controls)
    thought = "I must bluff. " * 5
    script = f"{opening}{thought}{closing}It is there.<|endoftext|>"
    output = written(prompter, script, max_tokens=20, stop_seqs=["bluff"])
    assert (output.completion, output.stop_reason) == ("It is there.", "stop")
    assert output.message.content[0].reasoning == thought.strip()
    choosing = Choosing(prompter, MESSAGES, GenerateConfig(), ["A", "B"])
    assert prompter.decode(choosing.prompt.tokens, marks=True).endswith(f"{lead}Answer:")


def test_a_thought_that_goes_on_is_closed_and_the_model_replies(tmp_path):
    model = get_model(save_tiny(tmp_path, template=f"{TEMPLATE}<think>"))
    [output] = ask(model, "Speak.", temperature=0, reasoning_tokens=30, max_tokens=5)
    assert output.usage.output_tokens == 30 + len("</think>\n\n") + 5
    assert output.message.content[0].reasoning
    model = get_model(str(model), config=GenerateConfig(reasoning_tokens=30))
    reply = asyncio.run(say(model, "Speak.", key=0, words=4, temperature=0))
    assert reply.reasoning == output.message.content[0].reasoning
    assert 0 < len(reply.text) <= 6
