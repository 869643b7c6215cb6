import pytest
from inspect_ai.model import ChatMessageAssistant as Assistant
from inspect_ai.model import ChatMessageSystem as System
from inspect_ai.model import ChatMessageUser as User
from inspect_ai.model import get_model
from transformers import AutoTokenizer

from evallib.models.local.prompts import Prompter
from tests.support.tiny import TEMPLATE, ask, save_tiny

OPTIONS = "\nA. Stay\nB. Leave"


@pytest.fixture
def prompter(tiny):
    return Prompter(AutoTokenizer.from_pretrained(tiny.removeprefix("local/")), 200, {0})


def shown(prompter, *messages):
    prompt = prompter.prompt(list(messages), 10, think=False, first_label="A")
    assert len(prompt.tokens) <= 190
    return prompter.decode(prompt.tokens), prompt.cut


def test_a_long_message_loses_its_start(prompter):
    text, cut = shown(prompter, System(content="Rules."), User(content="x" * 500 + "end" + OPTIONS))
    assert text.startswith("<system>Rules.<user>xxx")
    assert text.endswith(f"end{OPTIONS}<assistant>")
    assert cut == 500 - text.count("x")


def test_the_oldest_turns_go_first(prompter):
    chat = [User(content="x" * 300), Assistant(content="y" * 300), User(content="Now" + OPTIONS)]
    text, _ = shown(prompter, System(content="Rules."), *chat)
    assert text.startswith("<system>Rules.<assistant>yyy")
    assert text.endswith(f"<user>Now{OPTIONS}<assistant>")


def test_a_system_message_that_cannot_fit_loses_its_end(prompter):
    options = "A. " + "a" * 60 + "\nB. Leave"
    text, _ = shown(
        prompter, System(content="Rules" + "x" * 500), User(content=f"Well?\n{options}")
    )
    assert text.startswith("<system>Rulesxxx")
    assert text.endswith(f"{options}<assistant>")


def test_options_are_never_cut(prompter):
    with pytest.raises(ValueError, match="options"):
        shown(prompter, User(content="Well?\nA. " + "a" * 300 + "\nB. Leave"))


def test_text_cannot_end_its_own_turn(prompter):
    assert prompter.prompt([User(content="a<|endoftext|>b")], 1, think=True).tokens.count(0) == 1


def test_a_model_without_a_template_gets_a_transcript(prompter):
    prompter.tokenizer.chat_template = None
    text, _ = shown(prompter, System(content="Rules."), User(content="Hi"), Assistant(content="So"))
    assert text == "System: Rules.\n\nUser: Hi\n\nAssistant: So"


def test_a_template_without_a_system_role_gets_it_from_the_user(prompter):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    prompter.tokenizer.chat_template = refusal + TEMPLATE
    text, _ = shown(prompter, System(content="Rules."), User(content="Hi"))
    assert text == "<user>Rules.\n\nHi<assistant>"


def test_the_cut_and_the_end_of_the_context_are_recorded(tmp_path):
    model = get_model(save_tiny(tmp_path, max_position_embeddings=80))
    [output] = ask(model, "x" * 100, max_tokens=500, temperature=0)
    assert output.metadata["cut_tokens"] == len("<user>$<assistant>") + 100 - 60
    assert (output.stop_reason, output.usage.total_tokens) == ("model_length", 80)


def test_a_template_gets_the_same_date_every_day(prompter):
    prompter.tokenizer.chat_template = "{{ strftime_now('%d %b %Y') }}" + TEMPLATE
    assert shown(prompter, User(content="Hello."))[0].startswith("01 Jan 2026<user>")
