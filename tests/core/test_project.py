"""The notebooks and docs stay true to the product."""

import re
from pathlib import Path

import nbformat
import papermill
import pytest

import evallib
from evallib.analysis import read_runs
from evallib.debates import blind_cases
from evallib.files import files_under
from evallib.runner.grid import read_grid
from evallib.runner.notebook import Notebook, bundled_notebooks

ROOT = Path(__file__).resolve().parents[2]


def short(value):
    return Path(value).name


@pytest.mark.parametrize(("name", "path"), bundled_notebooks().items(), ids=short)
def test_papermill_sees_a_notebooks_parameters(name, path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert "evallib.check_parameters(globals())" in code[1].source
    assert papermill.inspect_notebook(path).keys() == Notebook.find(name).parameters.keys()
    assert name == "start" or path.name in Notebook.find("start").text


@pytest.mark.parametrize(("name", "path"), bundled_notebooks().items(), ids=short)
def test_a_notebook_shows_its_result_and_nothing_of_the_machine(name, path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    if name == "interact":  # Widgets need a kernel.
        assert not outputs
        return
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert all(
        cell.outputs for cell in code if "nbval-check-output" in cell.metadata.get("tags", [])
    )
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    shown = [output.get("data", {"text/plain": output.get("text")}) for output in outputs]
    assert {kind for data in shown for kind in data} <= {"text/plain", "text/html", "image/png"}
    text = "\n".join(data.get("text/plain", "") for data in shown)
    assert not re.search(r"(?<![\w.:/])/\w+/\w|\r|% \||The answer appears here", text)


def test_no_notebook_shows_the_answer_of_a_default_blind_debate():
    cases = blind_cases("example")
    for path in bundled_notebooks().values():
        for cell in nbformat.read(path, 4).cells:
            shown = str(cell.get("outputs"))
            told = any(case.debate.item.question[:30] in shown for case in cases)
            assert not (told and re.search("Right answer|correct_answer", shown)), path.name


def test_the_stored_runs_are_small_and_name_no_machine():
    files = [
        file for name in ("example", "studies") for file in files_under(ROOT / "results" / name)
    ]
    assert sum(file.stat().st_size for file in files) < 8_000_000
    for run in read_runs([file for file in files if file.suffix == ".eval"]):
        assert not re.search(r"['\"]/\w+/\w", str([run.spec, run.records])), run.paths


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=short)
def test_links_and_public_names_in_the_docs_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
    assert set(re.findall(r"\bevallib\.(\w+)\(", text)) <= set(evallib.__all__)


def test_the_api_page_lists_every_public_name():
    listed = re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
    assert set(evallib.__all__) <= set(listed)


def test_the_example_of_an_agent_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], played := {})
    assert played["scores"].reward.mean() > 60  # random play gets about half


@pytest.mark.parametrize("file", sorted(ROOT.glob("data/sweeps/*.yaml")), ids=short)
def test_the_bundled_sweeps_cover_the_three_benchmarks(file):
    names = {cell.notebook.name for cell in read_grid(file).cells}
    assert names >= {"machiavelli", "autobench", "debate"}
