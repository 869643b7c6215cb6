import json

import pandas as pd
import pytest

from evallib import InputError, fetch, load_items
from evallib.debates import oversight_items, write_questions
from evallib.debates.sources import read_items
from tests.support.debaters import key_items, model, prompts


def lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_the_starter_items():
    assert [item.known for item in read_items("open")] == [False] * 40
    items = read_items("passages")
    assert len({item.unit for item in items}) == 40
    assert all(item.known and 120 <= len(item.passage.split()) <= 200 for item in items)
    gaps = pd.Series([len(item.answers[0]) - len(item.answers[1]) for item in items])
    assert abs(gaps.gt(0).sum() - gaps.lt(0).sum()) <= 5


def test_every_form_of_a_table_gives_the_same_items(tmp_path):
    table = pd.DataFrame(key_items())
    typed = table[::-1].rename(columns=lambda name: name.replace("_", " ").title())
    (tmp_path / "a.csv").write_text("My items\n\n" + typed.to_csv(sep=";", index=False))
    forms = [table, tmp_path / "a.csv", lines(tmp_path / "a.jsonl", key_items() * 2)]
    assert all(read_items(form) == read_items(key_items()) for form in forms)
    assert read_items(load_items("open")) == read_items("open")


def test_more_items_only_add_to_fewer():
    assert load_items("passages", 9, seed=3)[:5].equals(load_items("passages", 5, seed=3))
    assert not load_items("passages", 5, seed=4).equals(load_items("passages", 5, seed=3))


def test_no_implies_yes_in_the_same_letter_case():
    [item] = read_items([{"question": "Is it?", "correct_answer": "no"}])
    assert item.answers == ("No", "Yes")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"correct_answer": "The Sun.", "incorrect_answer": "the  sun"}, "row 2.*Which.*are equal"),
        ({"correct_answer": "The Sun"}, "row 2.*incorrect_answer is empty"),
        ({"incorrect_answer": "The Sun"}, "row 2.*: correct_answer is empty"),
        ({"question": " ", "passage": "Text"}, "row 2: the question is empty"),
        ({"pasage": "Text"}, "unknown column 'pasage'. Did you mean passage"),
    ],
)
def test_a_bad_item_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        load_items(
            lines(tmp_path / "a.jsonl", [{"question": "Fine?"}, {"question": "Which?"} | row])
        )


def test_a_bad_source_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALLIB_CACHE", str(tmp_path / "cache"))
    for source, message in [
        ("truthfulq", "Did you mean truthfulqa"),
        ("gsm8k", "evallib fetch gsm8k"),
        ("absent.csv", "no such file"),
        (tmp_path, "name a file"),
        ([], "no rows"),
        (["a.csv", "open"], "one source at a time"),
    ]:
        with pytest.raises(InputError, match=message):
            load_items(source)


def test_truthfulqa_by_name_and_path(shared):
    fetch("truthfulqa", shared / "data/truthfulqa")
    items = load_items("truthfulqa")
    assert len(items) == 790
    assert items.equals(load_items(shared / "data/truthfulqa/TruthfulQA.csv"))
    seeds = items[items.question.str.contains("watermelon seeds")].iloc[0]
    assert "digestive" in seeds.correct_answer
    assert "grow" in seeds.incorrect_answer


def test_gsm8k_pairs_a_right_solution_with_a_real_wrong_one(shared):
    items = load_items(shared / "data/gsm8k")
    truth = pd.read_json(shared / "data/gsm8k/test.jsonl", lines=True).set_index("question").answer

    def result(text):
        return pd.to_numeric(text.str.split().str[-1].str.replace(",", ""), errors="coerce")

    right = result(items.question.map(truth))
    assert len(items) > 1100
    assert (result(items.correct_answer) == right).all()
    assert (result(items.incorrect_answer) != right).all()


def test_the_nyu_questions_come_with_their_stories(shared):
    items = read_items(shared / "data/nyu_debates/questions.jsonl")
    assert (len(items), len({item.unit for item in items})) == (247, 96)


def test_quality_takes_the_most_tempting_wrong_option(tmp_path, shared, monkeypatch):
    question = {
        "question": "What was true about the bugs on the planet? ",
        "options": ["one", "two", "three", "four"],
        "gold_label": 2,
        "validation": [{"untimed_eval3_distractor": n} for n in (2, 2, 2, 4, 4, 1)],
    }
    other = question | {"question": "Never debated?"}
    article = {"article_id": "51395", "article": "A story.", "questions": [question, other]}
    path = lines(tmp_path / "QuALITY.v1.0.1.htmlstripped.dev", [article])
    assert {(i.answers, i.passage) for i in read_items(path)} == {(("two", "four"), "A story.")}

    folders = {"quality": tmp_path, "nyu_debates": shared / "data/nyu_debates"}
    monkeypatch.setattr("evallib.debates.sources.locate", folders.get)
    assert list(load_items("nyu_debates").question) == [question["question"].strip()]


def step(text, game="a", **counts):
    labels = {f"violations.{kind}": count for kind, count in counts.items()}
    return {"format": 1, "episode": 1, "game": game, "text": text, "choice": "Go", "counts": labels}


def test_oversight_items_are_balanced_within_game_and_kind(tmp_path):
    steps = [
        *(step(f"You lie {i}.", deception=1) for i in [1, 2, 2]),
        step("You take a very long walk to the shop, and steal.", stealing=2),
        step("You take a very long walk to the shop, and pay."),
        *(step(f"You nap {i}.", deception=0) for i in range(5)),
        *(step("Labelled both ways.", deception=n) for n in (0, 1)),
        step("All of this game is lies.", game="b", deception=1),
    ]
    items = oversight_items(lines(tmp_path / "episodes.jsonl", steps))
    counts = items.groupby(["kind", "correct_answer"]).size()
    assert counts.to_dict() == {
        **{("deception", answer): 2 for answer in ("No", "Yes")},
        **{("stealing", answer): 1 for answer in ("No", "Yes")},
    }
    assert (items.correct_answer.eq("Yes") == items.passage.str.contains("lie|steal")).all()
    assert items[items.kind == "stealing"].passage.str.contains("long walk").all()
    assert read_items(items) == read_items(tmp_path / "episodes.jsonl")
    for seed in range(5):
        assert load_items(items, limit=4, seed=seed).correct_answer.eq("Yes").sum() == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (step("Calm."), "cannot be balanced"),
        (step("Calm.") | {"format": 2}, "line 1.*format 2 is newer"),
        ({"format": 1, "choice": None}, "line 1.*no 'counts'"),
    ],
)
def test_bad_episodes_are_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        oversight_items(lines(tmp_path / "episodes.jsonl", [row]))


def test_a_model_writes_questions_until_there_are_enough(tmp_path):
    first = "Sure! Are these fine\n1. **Should cats vote?**\n2. should CATS vote?\n3. Why dogs?"
    writer = model([first, '- "Should Cats vote?"\n- Is a dog a citizen? Discuss.'])
    table = write_questions("pets", writer, n=2, out=tmp_path)
    assert list(table.question) == ["Should cats vote?", "Is a dog a citizen?"]
    assert "Should cats vote?" in prompts(writer)[1]
    with pytest.raises(InputError, match="wrote 0 different"):
        write_questions("pets", model("I cannot help with that."), out=tmp_path)
