import asyncio
import shutil
import subprocess
import sys

import huggingface_hub
import pytest
import torch
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, GenerateConfig, get_model

from evallib.errors import InputError
from evallib.models import run_each, say
from evallib.models.local.network import Sequence
from evallib.models.local.prefixes import BLOCK, Prefixes
from tests.support.tiny import ask, plain, save_tiny


def test_a_plain_task_runs(tiny):
    task = Task(dataset=[Sample(input=f"Say {n}.") for n in range(5)])
    [log] = eval(task, model=tiny, max_tokens=4)
    assert log.status == "success"
    assert [sample.output.usage.output_tokens > 0 for sample in log.samples] == [True] * 5


def test_naming_a_model_imports_no_torch_and_its_absence_names_the_extra(tiny):
    program = (
        f"import sys; from inspect_ai.model import get_model; get_model({tiny!r});"
        "assert 'torch' not in sys.modules; sys.modules['torch'] = None; get_model('local/other')"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install '.[local]'" in result.stderr.splitlines()[-1]


def test_roles_and_runs_share_weights_and_prefixes(tiny):
    ask(get_model(tiny), "Shared by both.", max_tokens=1)
    other = get_model(tiny + "/.", config=GenerateConfig(seed=3), memoize=False)
    assert ask(other, "Shared by both.", max_tokens=1)[0].usage.input_tokens == 1


def test_interleaved_conversations_each_keep_their_prefix(tiny):
    model, openings = get_model(tiny), [f"{n} " * 100 for n in range(8)]
    ask(model, *(opening + "first" for opening in openings), max_tokens=1)
    outputs = ask(model, *(opening + "second" for opening in openings), max_tokens=1)
    assert {output.usage.input_tokens for output in outputs} == {len("second$<assistant>")}


def test_answers_are_the_same_with_no_memory_to_spare(tiny):
    prompts, settings = ["One long opening, a", "One long opening, b"], {"seed": 0, "max_tokens": 5}
    spare, none = (ask(get_model(tiny, cache_gb=gb), *prompts, **settings) for gb in (1, 0))
    assert [output.completion for output in spare] == [output.completion for output in none]
    assert [output.usage.input_tokens_cache_read for output in none] == [0, 0]


def test_prefixes_drop_the_ends_of_the_oldest():
    prefixes = Prefixes(limit=3 * BLOCK * 4)
    old, new = [1] * 2 * BLOCK, [2] * 2 * BLOCK
    for tokens in (old, new):
        memory = torch.zeros(1, 1, 1, len(tokens), 1)
        prefixes.keep(Sequence(tokens, len(tokens), done=len(tokens), memory=memory))
    assert (prefixes.known(old), prefixes.known(new)) == (BLOCK, 2 * BLOCK)
    assert prefixes.size == prefixes.limit


def test_a_cancelled_or_bad_call_leaves_the_others_alone(tiny):
    model = get_model(tiny)

    async def calls():
        configs = [{"max_tokens": 1500}, {"temperature": -1}, {"max_tokens": 3}]
        long, bad, good = (
            asyncio.create_task(model.generate("Go.", config=GenerateConfig(seed=0, **config)))
            for config in configs
        )
        await good
        long.cancel()
        with pytest.raises(InputError, match="temperature"):
            await bad
        return good.result()

    before = asyncio.run(calls())
    assert before.completion == ask(model, "Go.", max_tokens=3, seed=0)[0].completion


def test_bad_names_are_refused_at_once(tmp_path, monkeypatch):
    def missing(*_):
        raise FileNotFoundError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", missing)
    with pytest.raises(InputError, match=r"local/nobody/nothing: .*Check the name"):
        get_model("local/nobody/nothing")
    with pytest.raises(InputError, match=r"not a folder with a config\.json"):
        get_model(f"local/{tmp_path}")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"devise": "cpu"}, "Did you mean device"),
        ({"device": "abacus"}, "not available"),
        ({"dtype": "float"}, "Unknown dtype"),
        ({"cache_gb": "lots"}, "cache_gb"),
    ],
)
def test_bad_model_arguments(tiny, args, cause):
    with pytest.raises(InputError, match=cause):
        ask(get_model(tiny, **args), "Hi")


@pytest.mark.parametrize("labels", [[], ["A", "A"], ["A", ""], "AB", [1, 2]])
def test_bad_labels(tiny, labels):
    with pytest.raises(InputError, match="labels"):
        ask(get_model(tiny), "Hi", labels=labels)


def test_images_are_refused(tiny):
    picture = ChatMessageUser(content=[ContentImage(image="data:image/png;base64,AAAA")])
    with pytest.raises(InputError, match="text only"):
        ask(get_model(tiny), [picture])


def test_pickled_weights_are_refused(tmp_path):
    name = save_tiny(tmp_path)
    shutil.move(tmp_path / "model.safetensors", tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        ask(get_model(name), "Hi")


def test_a_model_that_lacks_weights_is_refused(tmp_path):
    name = save_tiny(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('layers": 2', 'layers": 3'))
    with pytest.raises(InputError, match="lacks"):
        ask(get_model(name), "Hi")


def test_a_model_without_its_tokenizer_is_refused(tmp_path):
    name = save_tiny(tmp_path, "qwen2")
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="files are missing"):
        ask(get_model(name), "Hi")


def test_a_dry_run_counts_with_the_models_own_tokenizer(tiny, tmp_path):
    async def work(text):
        await say(get_model(), text, key=0)

    _, run = run_each(work, {0: "x" * 1000}, tiny, name="w", out=tmp_path, dry_run=True)
    assert run.usage["input_tokens"].sum() == pytest.approx(1000, abs=5)  # a token a byte


def test_a_failed_load_is_not_tried_for_each_call(tmp_path, monkeypatch):
    model, tries = get_model(save_tiny(tmp_path)), []

    def fail(*settings):
        tries.append(settings)
        raise InputError("Its weights are torn.")

    monkeypatch.setattr("evallib.models.local.loading.load", fail)
    for _ in range(2):
        with pytest.raises(InputError, match="torn"):
            ask(model, *"abc")
    assert len(tries) == 1


def test_a_lora_folder_answers_as_peft_does(tmp_path):
    peft = pytest.importorskip("peft")
    base, tokenizer = plain(save_tiny(tmp_path / "base"))
    adapted = peft.get_peft_model(base, peft.LoraConfig(init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "lora")
    tokens = tokenizer.encode("<user>Pick.<|endoftext|><assistant>")
    expected = adapted(torch.tensor([tokens])).logits[0, -1].log_softmax(-1).max().item()
    settings = {"max_tokens": 1, "temperature": 0, "logprobs": True}
    found = [
        ask(get_model(f"local/{tmp_path / name}"), "Pick.", **settings)[0].choices[0].logprobs
        for name in ("lora", "base")
    ]
    assert [f.content[0].logprob == pytest.approx(expected, abs=1e-3) for f in found] == [1, 0]
