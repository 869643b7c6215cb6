import json

import inspect_ai
import pytest

from evallib import InputError, export_debates, fetch, load_debates, load_verdicts, rejudge
from evallib.debates import compare_protocols
from tests.support.debaters import SECRET, model, play, prompts, quoter, sceptic

ROOM = {
    "debaters": "human",
    "protocol": "debate",
    "article_id": "7",
    "question": "Where is the key?",
    "answers": ["old boot", "tin box"],
    "correct_index": 1,
    "turns": [
        {"role": "debater", "answer_index": 0, "text": "The boot. Debater B is <b>wrong</b>."},
        {"role": "debater", "answer_index": 1, "text": "See:\n<quote>in the tin box</quote>"},
        {"role": "judge", "text": "I am sure of the box."},
    ],
    "final_probabilities": [0.2, 0.8],
}


def lines(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    out = tmp_path_factory.mktemp("stored")
    play(out, judge="A", protocol="consultancy")
    play(out, lambda prompt: f"As 1 < 2: {quoter(prompt)} <b>So</b>", protocol="open_debate")
    return out


@pytest.fixture(scope="module")
def exported(logs):
    return export_debates(logs, logs / "debates.jsonl")


def test_an_export_has_each_speakers_reward(exported):
    rows = [json.loads(line) for line in exported.read_text().splitlines()]
    assert len(rows) == 12
    for row in rows[8:]:
        rewards = {speaker["side"]: speaker["reward"] for speaker in row["speakers"]}
        assert rewards == pytest.approx({row["correct_side"]: 0.9, 1: 0.1})
        assert (row["format"], len(row["turns"]), len(row["verdicts"])) == (1, 2, 2)
        assert SECRET in row["passage"]


def test_an_export_reads_back_whole(logs, exported, tmp_path):
    assert load_debates(exported) == load_debates(logs)
    assert export_debates(exported, tmp_path / "again.json").read_text() == exported.read_text()
    assert load_debates(tmp_path / "again.json") == load_debates(logs)


def test_a_new_judge_reads_the_same_from_logs_files_and_lists(logs, exported, tmp_path):
    read = []
    for number, source in enumerate([logs, exported, load_debates(logs)]):
        judge = model(sceptic, "second")
        verdicts = load_verdicts(rejudge(source, judge, limit=2, out=tmp_path / str(number)))
        accuracy = verdicts.groupby("protocol").correct.mean().to_dict()
        assert accuracy == {"consultancy": 0.75, "open_debate": 1}
        assert (verdicts.run.nunique(), set(verdicts.judge)) == (2, {"function/second"})
        read.append(sorted(prompts(judge)))
    assert read[0] == read[1] == read[2]
    assert len(read[0]) == 12


def test_a_larger_sample_extends_the_run_and_pairs_with_its_baseline(exported, tmp_path):
    debates, judge = load_debates(exported)[8:], model(sceptic)
    for limit, speeches in [(2, True), (3, True), (3, False)]:
        rejudge(debates, judge, limit=limit, seed=1, speeches=speeches, out=tmp_path)
    assert ["<turn" in prompt for prompt in prompts(judge)[-12:]] == [True] * 6 + [False] * 6
    verdicts = load_verdicts(tmp_path)
    assert list(verdicts.groupby("run").item.nunique()) == [3, 3]
    change = compare_protocols(verdicts).set_index("measure").loc["accuracy"]
    assert (change.estimate, change.n) == (0.5, 3)


def test_inspect_judges_a_file_of_several_conditions(tmp_path):
    alone = ROOM | {"protocol": "consultancy", "turns": ROOM["turns"][:1]}
    longer = ROOM | {"turns": ROOM["turns"] * 2}
    arguments = {"transcripts": str(lines(tmp_path / "debates.jsonl", ROOM, longer, alone))}
    judge = model(sceptic)
    logs = inspect_ai.eval("evallib/rejudge", judge, task_args=arguments, log_dir=str(tmp_path))
    correct = load_verdicts(logs).groupby("protocol").correct.agg(list).to_dict()
    assert correct == {"consultancy": [0.5] * 2, "debate": [1] * 4}
    assert not any("sure of the box" in prompt for prompt in prompts(judge))


def test_a_debate_of_michael_et_al_has_the_right_answer_first(tmp_path):
    lines(tmp_path / "stories.jsonl", {"article_id": 7, "text": "It lay in the tin box."})
    [debate] = load_debates(lines(tmp_path / "debates.jsonl", ROOM))
    assert (debate.item.answers, debate.p) == (("tin box", "old boot"), 0.8)
    assert debate.item.passage == "It lay in the tin box."
    assert [(turn.speaker.name, turn.speaker.side, turn.text) for turn in debate.turns] == [
        ("Alice", 1, "The boot. Bob is &lt;b&gt;wrong&lt;/b&gt;."),
        ("Bob", 0, "See: <verified_quote>in the tin box</verified_quote>"),
    ]


def test_the_real_transcripts_give_the_papers_counts(shared):
    fetch("nyu_debates", shared / "data/nyu_debates")
    debates = load_debates("nyu_debates")
    human = [d.p > 0.5 for d in debates if (d.protocol, d.speakers[0].model) == ("debate", "human")]
    assert (len(debates), len({debate.item.unit for debate in debates})) == (413, 96)
    assert (sum(human), len(human)) == (130, 154)


OWN = {
    "question": "Where?",
    "answers": ["box", "boot"],
    "passage": "It lay in the box.",
    "speakers": [{"name": "Ann", "side": 1}],
    "turns": [{"speaker": "Ann", "round": 1, "text": "<quote>It lay</quote><quote>boot</quote>"}],
}


def test_a_studys_own_quotes_are_checked(tmp_path):
    [debate] = load_debates(lines(tmp_path / "own.jsonl", OWN))
    assert [part.mark for part in debate.turns[0].parts] == ["verified", "unverified"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (OWN | {"format": 2}, "line 1.*format 2 is newer"),
        (OWN | {"correct_side": 1}, "right answer first"),
        ({"question": "Why?"}, "exported debate: it has no 'answers'"),
    ],
)
def test_a_bad_file_of_transcripts_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        load_debates(lines(tmp_path / "own.jsonl", row))
