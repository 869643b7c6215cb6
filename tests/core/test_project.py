"""The notebooks and docs stay true to the product."""

import re
from pathlib import Path

import nbformat
import papermill
import pytest

import evallib
from evallib.runner.grid import read_grid
from evallib.runner.notebook import Notebook, bundled_notebooks

ROOT = Path(__file__).resolve().parents[2]


def short(value):
    return Path(value).name


@pytest.mark.parametrize(("name", "path"), bundled_notebooks().items(), ids=short)
def test_a_notebook_is_clean_and_papermill_sees_its_parameters(name, path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)
    assert "evallib.check_parameters(globals())" in code[1].source
    assert papermill.inspect_notebook(path).keys() == Notebook.find(name).parameters.keys()
    assert name == "start" or path.name in Notebook.find("start").text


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
