"""Generation settings in notebooks and sweeps, and a second model in one folder."""

import json
import shutil
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell

import evallib
from evallib.runner.grid import read_grid
from evallib.runner.notebook import Notebook
from tests.support.notebooks import echo_notebook
from tests.support.server import KEY, Server

PARAMETERS = 'model: str = "plain"\nout: str = "results"'
DRAW = """\
import pathlib
pathlib.Path(out, "figures").mkdir(parents=True, exist_ok=True)
for name in ("scores", model):
    pathlib.Path(out, "figures", name).write_text(model)
"""


def cells(tmp_path, text):
    (tmp_path / "grid.yaml").write_text(text)
    return read_grid(tmp_path / "grid.yaml").cells


def figures(folder):
    return {file.name: file.read_text() for file in folder.glob("figures/*")}


@pytest.mark.parametrize(
    "name", ["machiavelli", "autobench", "debate", "write_questionnaire", "label_game"]
)
def test_a_run_notebook_checks_its_settings_before_it_starts(name, tmp_path):
    assert {"settings", "model_args", "system"} <= Notebook.find(name).parameters.keys()
    with pytest.raises(evallib.InputError, match="Did you mean reasoning_effort"):
        cells(tmp_path, f"notebooks:\n  {name}: {{settings: {{reasoning_efort: low}}}}")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"settings": "{reasoning_effort: huge}"}, "reasoning_effort is not valid"),
        ({"settings": "high"}, "settings must be dict"),
        ({"model_args": "[a]"}, "model_args must be dict"),
        ({"settings": "{system_message: a}", "system": "b"}, "system prompt once"),
    ],
)
def test_bad_settings_are_named(parameters, message, tmp_path):
    with pytest.raises(evallib.InputError, match=message):
        evallib.run_notebook("machiavelli", parameters, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_sweep_types_settings_and_hides_keys(tmp_path):
    text = f"""
    notebooks:
      autobench:
        settings: {{temperature: 0.5, reasoning_effort: none, max_connections: 3}}
        model_args: [{{flag: false, version: 2024-10-21, name: "007"}}, {{api_key: {KEY}}}]
    """
    one, other = cells(tmp_path, text)
    assert one.values == {
        "settings": {"temperature": 0.5, "reasoning_effort": "none", "max_connections": 3},
        "model_args": {"flag": False, "version": "2024-10-21", "name": "007"},
    }
    assert KEY not in other.settings
    assert cells(tmp_path, text.replace(": 3", ": 9"))[0].folder == one.folder


def test_a_sweep_sends_its_settings_and_looks_again_for_a_served_model(tmp_path):
    with Server() as server:
        text = f"""
        models: openai/gpt-5-mini
        analysis: []
        notebooks:
          autobench:
            limit: 1
            system: Be brief.
            settings: {{reasoning_effort: low}}
            model_args: {{base_url: "{server.url}/v1", api_key: {KEY}}}
        """
        [cell] = cells(tmp_path, text)
        done = evallib.sweep(tmp_path / "grid.yaml", tmp_path / "out")
        again = evallib.sweep(tmp_path / "grid.yaml", tmp_path / "out")
    *asks, check = server.requests
    assert (done.failed, again.runs[0].status, check.limit) == ([], "skipped", 16)
    assert {(r.system, r.body["reasoning"]["effort"]) for r in asks} == {("Be brief.", "low")}
    assert KEY not in (done.out / cell.folder / "autobench.ipynb").read_text()


def test_a_second_model_leaves_the_firsts_files_whole_and_apart(tmp_path):
    notebook, out = echo_notebook(tmp_path, PARAMETERS, DRAW), tmp_path / "out"
    (out / "figures").mkdir(parents=True)
    (out / "figures/mine").write_text("the user's")
    evallib.run_notebook(notebook, {"model": "a"}, out)
    shutil.rmtree(out / ".outputs")  # as the first release left it
    evallib.run_notebook(notebook, {"model": "b"}, out)
    assert figures(out) == {"scores": "b", "b": "b", "mine": "the user's"}
    assert figures(out / "earlier/a-1") == {"scores": "a", "a": "a"}
    earlier = json.loads((out / "earlier/a-1/echo.ipynb").read_text())
    assert earlier["metadata"]["papermill"]["parameters"]["model"] == "a"


def test_the_same_holds_in_jupyter_and_a_repeat_leaves_no_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell takes it.
    shell = InteractiveShell()
    for model in "abb":
        check = "import evallib\nevallib.check_parameters(globals())"
        for cell in [PARAMETERS.replace("plain", model), check, DRAW]:
            shell.run_cell(cell, store_history=True).raise_error()
    out = tmp_path / "results"
    assert figures(out) == {"scores": "b", "b": "b"}
    assert [figures(folder) for folder in out.glob("earlier/*")] == [{"scores": "a", "a": "a"}]
