import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from inspect_ai.model import get_model

import evallib
from evallib.cli import main
from evallib.models import run_each, say
from evallib.runner.grid import read_grid
from evallib.runner.notebook import Notebook
from tests.support.notebooks import echo_notebook, seen
from tests.support.server import Answer, Server


@pytest.fixture
def sweep_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    echo_notebook(tmp_path)

    def write(text):
        (tmp_path / "grid.yaml").write_text(text)
        return tmp_path / "grid.yaml"

    return write


def test_lists_are_axes_and_values_take_their_parameters_type(sweep_file):
    text = """
    models: [no, 007]
    parameters: {flag: no}
    notebooks:
      echo.ipynb: {epochs: 007, sizes: [1,2], games: [[a], [b, c]]}
    """
    cells = read_grid(sweep_file(text)).cells
    fixed = {"flag": False, "epochs": 7, "sizes": [1, 2]}
    assert [cell.values for cell in cells] == [
        {**fixed, "model": model, "games": games}
        for model in ["no", "007"]
        for games in [["a"], ["b", "c"]]
    ]
    assert len({cell.folder for cell in cells}) == 4


def test_a_cell_keeps_its_folder_when_the_sweep_grows(sweep_file):
    [before] = read_grid(sweep_file("models: a\nnotebooks: [echo.ipynb]")).cells
    grown = "models: [a, b]\nnotebooks:\n  echo.ipynb: {epochs: 5, flag: [yes, no]}"
    assert read_grid(sweep_file(grown)).cells[0].folder == before.folder


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modles: [a]\nnotebooks: [echo.ipynb]", "'modles'. Did you mean models"),
        ("notebooks: [stert]", "'stert'. Did you mean start"),
        ("notebooks: {echo.ipynb: {epoch: 2}}", "'epoch'. Did you mean epochs"),
        ("notebooks: [echo.ipynb]\nparameters: {flg: no}", "'flg'. Did you mean flag"),
        ("notebooks: [echo.ipynb]\nanalysis: {echo.ipynb: {epochs: x}}", "epochs must be int"),
        ("models: [a]\nmodels: [b]\nnotebooks: [echo.ipynb]", "line 2: 'models' stands twice"),
        ("models: []\nnotebooks: [echo.ipynb]", "0 cells"),
        ("format: 2", "format 2"),
        ("", "names no notebook"),
        ("notebooks: [echo", "grid.yaml"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(sweep_file, tmp_path, text, message):
    with pytest.raises(evallib.InputError, match=message):
        evallib.sweep(sweep_file(text))
    assert not (tmp_path / "results").exists()


def test_a_sweep_survives_a_failure_and_repeats_only_what_is_due(sweep_file, tmp_path):
    file = sweep_file("""
    models: [broken, fine]
    notebooks: {echo.ipynb: {file: input.txt}}
    analysis: [echo.ipynb]
    """)
    (tmp_path / "input.txt").write_text("old")
    assert CliRunner().invoke(main, ["sweep", str(file)]).exit_code == 1
    again = evallib.sweep(file)
    assert again.summary.status.tolist() == ["failed", "skipped", "skipped"]
    page = again.path.read_text()
    assert "all is well" in page
    assert "&lt;b&gt;broken" in page
    assert "words of a game" not in page
    assert "http" not in page.replace("http-equiv", "")

    (tmp_path / "input.txt").write_text("newer")
    changed = evallib.sweep(file)
    assert seen(changed.out / changed.runs[1].folder)["file"] == "newer"


def test_an_unreachable_scheduler_is_named(sweep_file, monkeypatch):
    monkeypatch.setattr("evallib.runner.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(evallib.InputError, match="No Dask scheduler answers"):
            evallib.sweep(sweep_file("notebooks: [echo.ipynb]"), scheduler=address)


LOGGER = 'agent: str = ""\nout: str = ""'
WRITE_A_LOG = """\
import pathlib, uuid
pathlib.Path(out, "logs").mkdir(exist_ok=True)
pathlib.Path(out, "logs", f"{uuid.uuid4()}.eval").write_text(pathlib.Path("mine.py").read_text())
"""


def test_after_an_edit_only_the_new_logs_count(sweep_file, tmp_path):
    echo_notebook(tmp_path, LOGGER, WRITE_A_LOG)
    file = sweep_file("notebooks: {echo.ipynb: {agent: 'mine.py:act'}}")
    for code in ["old", "newer"]:
        Path("mine.py").write_text(code)
        done = evallib.sweep(file)
    folder = done.out / done.runs[0].folder
    assert [log.read_text() for log in folder.glob("logs/*")] == ["newer"]
    assert [log.read_text() for log in folder.glob(".earlier/*")] == ["old"]


def test_two_sweeps_into_one_folder_run_a_cell_once(sweep_file):
    file = sweep_file("notebooks: [echo.ipynb]")
    with ThreadPoolExecutor() as pool:
        both = pool.map(evallib.sweep, [file, file])
    assert sorted(done.runs[0].status for done in both) == ["done", "skipped"]


def test_a_cell_that_cannot_write_does_not_stop_the_report(sweep_file, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/echo").touch()
    done = evallib.sweep(sweep_file("notebooks: [echo.ipynb]"), "out")
    assert "Not a directory" in done.failed[0].error
    assert done.path.exists()


def test_notebooks_with_one_name_are_refused(sweep_file, tmp_path):
    (tmp_path / "echo.ipynb").rename("01_echo.ipynb")
    echo_notebook(tmp_path, work="2")
    with pytest.raises(evallib.InputError, match="the same name"):
        read_grid(sweep_file("notebooks: [01_echo.ipynb, echo.ipynb]"))


def test_finished_cells_cost_one_call_per_served_model_in_any_role(sweep_file, monkeypatch):
    async def grade(item):
        await say(get_model(role="grader"), "Grade this.", key=0)

    def execute(self, values, out, variables, **others):
        with mock.patch.dict(os.environ, variables):
            roles = {"grader": "openai/gpt-4o-mini"}
            run_each(grade, {0: 0}, "mockllm/a", name="grade", out=out, model_roles=roles)

    def again():
        before = len(server.requests)
        done = evallib.sweep(file, jobs=1)
        assert done.cost == pytest.approx(server.bill(0.15, 0.6, since=before))
        return done.summary.status.tolist(), len(server.requests) - before

    monkeypatch.setattr(Notebook, "execute", execute)
    file = sweep_file("models: [a, b]\nbudget: 1\nnotebooks: [echo.ipynb]")
    with Server(Answer("A", snapshot="may")) as server, mock.patch.dict(os.environ, server.env):
        assert again()[0] == ["done", "done"]
        assert again() == (["skipped", "skipped"], 1)
        server.reply = Answer("A", snapshot="june")
        assert again()[0] == ["done", "done"]
        assert again() == (["skipped", "skipped"], 1)
