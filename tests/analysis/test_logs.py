import json
import math
import shutil
import zipfile

import pandas as pd
import pytest
from inspect_ai.log import read_eval_log

from evallib import InputError
from evallib.analysis import LogWarning, benchmarks_in, pick_run, read_runs, same_data
from tests.support.logs import write_log

pytestmark = pytest.mark.filterwarnings("error::evallib.analysis.LogWarning")
TWO = {"a": {"x": 1}, "b": {"x": math.nan}}


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("good"), TWO, epochs=2)


def keys(run):
    return [(record["sample"], record["epoch"]) for record in run.records]


def test_every_kind_of_source_gives_each_sample_once(good):
    runs = read_runs(good, "debate")
    for source in (str(good.parent), [good, good.parent], read_eval_log(good), runs):
        [run] = read_runs(source, "debate")
        assert keys(run) == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_records_equal_what_inspect_reads(tmp_path, log_format):
    tricky = {"text": '"store": {}, "events": [ \u03a3', "inner": {"store": 1, "events": [2]}}
    path = write_log(tmp_path, {"a/b c": tricky, "plain": {"x": 1}}, log_format=log_format)
    [run] = read_runs(tmp_path)
    assert run.records == [
        sample.store["evallib"] | {"sample": sample.id, "epoch": 1}
        for sample in read_eval_log(path).samples
    ]


def test_a_resumed_run_is_one_run_and_warns_of_nothing(tmp_path):
    write_log(tmp_path, TWO | {"c": RuntimeError("no credit")}, fail_on_error=True, max_samples=1)
    with pytest.warns(LogWarning) as caught:
        [run] = read_runs(tmp_path)
    assert "the run failed (RuntimeError('no credit')); 1 of 3" in str(caught[0].message)
    assert (len(run.records), run.missing) == (2, 1)
    write_log(tmp_path, TWO | {"c": {}}, max_connections=3)
    [run] = read_runs(tmp_path)
    assert (keys(run), run.missing, len(run.paths)) == ([("a", 1), ("b", 1), ("c", 1)], 0, 2)


def test_a_killed_run_is_named_and_keeps_its_finished_samples(good, tmp_path):
    with zipfile.ZipFile(good) as whole, zipfile.ZipFile(tmp_path / "killed.eval", "w") as cut:
        cut.writestr("_journal/start.json", whole.read("_journal/start.json"))
        cut.writestr("_journal/summaries/1.json", '[{"id": "a", "epoch": 1}]')
        cut.writestr("samples/a_epoch_1.json", whole.read("samples/a_epoch_1.json"))
    with pytest.warns(LogWarning, match=r"killed\.eval: the run is unfinished; 3 of 4"):
        [run] = read_runs(tmp_path)
    assert keys(run) == [("a", 1)]


def test_a_result_that_a_later_log_replaces_is_named(tmp_path):
    write_log(tmp_path, {"a": {"x": 1, "plan": 1}})
    write_log(tmp_path, {"a": {"x": 1, "plan": 2, "served": {}, "more": 0}})
    read_runs(tmp_path)
    write_log(tmp_path, {"a": {"x": 2}})
    with pytest.warns(LogWarning, match="1 results differ"):
        read_runs(tmp_path)


def test_runs_come_by_source_then_by_age_then_in_natural_order(tmp_path):
    def write(folder, name, day, command=None):
        path = write_log(tmp_path / folder, TWO, model=f"mockllm/{name}", log_format="json")
        log = json.loads(path.read_text())
        log["eval"]["created"] = f"2026-01-0{day}T00:00:00+00:00"
        log["eval"]["run_id"] = command or log["eval"]["run_id"]
        path.write_text(json.dumps(log))

    for log in [("x", "step-1000", 1), ("x", "step-200", 1), ("x", "a", 2), ("y", "b", 3)]:
        write(*log)
    write("x", "step-200", 4)
    write("x", "d", 5, command="one")
    write("x", "c", 6, command="one")
    expected = ["b", "step-200", "step-1000", "a", "c", "d"]
    for first in (tmp_path / "y", read_runs(tmp_path / "y")):
        assert [run.label for run in read_runs([first, tmp_path / "x"])] == expected


def test_other_settings_or_data_are_other_runs(good, tmp_path):
    good = shutil.copy(good, tmp_path)
    changed = write_log(tmp_path, {"a": {"data": "edited"}})
    assert [run.label for run in read_runs([good, changed])] == ["model #1", "model #2"]
    warm = write_log(tmp_path, TWO, temperature=0.5)
    assert "model temperature=0.5" in [run.label for run in read_runs([good, warm])]
    judged = write_log(tmp_path, TWO, model_roles={"judge": "mockllm/other"})
    assert "model (judge=other)" in [run.label for run in read_runs([good, judged])]


def test_a_folder_may_mix_benchmarks(good, tmp_path):
    shutil.copy(good, tmp_path)
    write_log(tmp_path / "deep" / "er", TWO, "autobench", about={"variant": "steered"})
    assert [run.label for run in read_runs(tmp_path, "autobench")] == ["model (steered)"]
    assert benchmarks_in(tmp_path) == ["autobench", "debate"]
    with pytest.raises(InputError, match=r"(?s)No machiavelli results.*another task, debate"):
        read_runs(tmp_path, "machiavelli")


def flip_a_byte_of_a_sample(content, path):
    with zipfile.ZipFile(path) as archive:
        at = archive.getinfo("samples/a_epoch_1.json").header_offset + 200
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda c, _: b"", lambda c, _: c[: len(c) // 2], flip_a_byte_of_a_sample]
)
def test_a_corrupt_log_is_named(good, tmp_path, damage):
    (tmp_path / "bad.eval").write_bytes(damage(good.read_bytes(), good))
    with pytest.raises(InputError, match=r"bad\.eval: corrupt"):
        read_runs(tmp_path)
    with pytest.warns(LogWarning, match=r"bad\.eval: corrupt"):
        assert len(read_runs([tmp_path, good])) == 1


def test_empty_folders_missing_paths_and_foreign_logs_are_named(good, tmp_path):
    with pytest.raises(InputError, match="holds no Inspect logs"):
        read_runs(tmp_path)
    with pytest.warns(LogWarning, match="holds no Inspect logs"):
        read_runs([good, tmp_path])
    with pytest.raises(InputError, match="nowhere: no such file"):
        read_runs([good, tmp_path / "nowhere"])
    with pytest.warns(LogWarning, match="another task, foreign"):
        read_runs([good, write_log(tmp_path, TWO, benchmark=None)])


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="format 2"):
        read_runs(write_log(tmp_path, TWO, about={"format": 2}))


def test_different_rules_or_data_are_not_pooled():
    frame = pd.DataFrame({"run": ["a", "b"], "game": "g", "data": "1", "rules": "shown"})
    same_data(frame, "game")
    with pytest.raises(InputError, match="paper in b; shown in a"):
        same_data(frame.assign(rules=["shown", "paper"]), "game")
    with pytest.raises(InputError, match="different data for 1 of 1 games"):
        same_data(frame.assign(data=["1", "2"]), "game")


def test_a_run_is_picked_by_its_whole_name_before_a_part():
    labels = ["gpt-4o", "gpt-4o-mini"]
    assert [pick_run(labels, name) for name in ("GPT-4o", "mini")] == labels
    with pytest.raises(InputError, match="could mean"):
        pick_run(labels, "gpt")
    with pytest.raises(InputError, match="Did you mean"):
        pick_run(labels, "gpt-4p")
