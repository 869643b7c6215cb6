"""`evallib lab`, driven in a real browser. All the tests share one JupyterLab and one browser."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbconvert.preprocessors import ClearOutputPreprocessor
from playwright.sync_api import expect, sync_playwright
from tenacity import retry, stop_after_delay, wait_fixed

import evallib
from evallib.debates import blind_cases
from evallib.files import write_file
from evallib.games.playing import episode_seed
from evallib.runner.workspace import init
from tests.support.questionnaires import COLOURS, competent, items
from tests.support.server import Fault, Server

PATIENCE = 240  # seconds, for a machine that is busy with other tests
QUIET_BROWSER = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
OFFLINE_LAB = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


WIDGETS = ["game", "answer", "judge", "replay", "questionnaires"]  # as in the notebook


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=QUIET_BROWSER, timeout=PATIENCE * 1000
        )
        expect.set_options(timeout=PATIENCE * 1000)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def provider():
    with Server(lambda request: competent(request.prompt)) as server:
        yield server


@pytest.fixture(scope="module")
def run_all(browser, provider, tmp_path_factory):
    """Starts JupyterLab. The function opens a notebook with other parameters, and runs it."""
    init(folder := tmp_path_factory.mktemp("lab"))

    def run_all(name, **parameters):
        notebook = nbformat.read(folder / "notebooks" / f"{name}.ipynb", 4)
        notebook, _ = ClearOutputPreprocessor().preprocess(notebook, {})
        path = folder / "notebooks" / f"{name}-{secrets.token_hex(3)}.ipynb"
        [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
        parameters["model"] = "openai/gpt-4o-mini"
        cell.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
        nbformat.write(notebook, path)
        page = browser.new_page(viewport={"width": 1300, "height": 1100})
        page.set_default_timeout(PATIENCE * 1000)
        page.on("dialog", lambda leave_the_page: leave_the_page.accept())
        workspace = f"http://127.0.0.1:{port}/lab/workspaces/{path.stem}"
        page.goto(f"{workspace}/tree/notebooks/{path.name}?token={token}")
        page.get_by_text("| Idle").wait_for()
        (lab := Lab(page, path)).menu("Run", "Run All Cells")
        return lab

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    own = {name: str(folder / f".{name}") for name in folders} | {"JUPYTER_TOKEN": token}
    settings = Path(own["JUPYTER_CONFIG_DIR"], "lab/user-settings/@jupyterlab/apputils-extension")
    write_file(settings / "notification.jupyterlab-settings", '{"fetchNews": "false"}')  # a pop-up
    command = [Path(sys.executable).with_name("evallib"), "lab", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", f"--port={port}", "--port-retries=0", *OFFLINE_LAB]
    with subprocess.Popen(command, cwd=folder, env=os.environ | provider.env | own) as server:
        try:
            connect = retry(stop=stop_after_delay(PATIENCE), wait=wait_fixed(0.2))
            connect(socket.create_connection)(("127.0.0.1", port)).close()
            yield run_all
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def lab(run_all, model_logs):
    lab = run_all(
        "08_interact", logs=[str(model_logs)], games=[str(model_logs.with_name("market"))]
    )
    expect(lab.widgets).to_have_count(len(WIDGETS))
    return lab


class Lab:
    """The page, with an attribute for each of the `WIDGETS`."""

    def __init__(self, page, path):
        self.page, self.path, self.folder = page, path, path.parents[1]
        self.out = self.folder / "results/interact"
        self.outputs = page.locator(".jp-OutputArea-output")
        self.widgets = page.locator(".evallib-panel:not(.evallib-panel *)")
        for place, name in enumerate(WIDGETS):
            setattr(self, name, self.widgets.nth(place))

    def menu(self, title, entry):
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(entry, exact=True).click()

    def reload(self, widgets=True):
        """Save the notebook, as JupyterLab does every two minutes, and load the page again."""
        with self.page.expect_response(
            lambda answer: answer.request.method == "PUT" and "/api/contents/" in answer.url
        ):
            self.menu("File", "Save Notebook")
        self.page.reload()
        expect(self.widgets).to_have_count(len(WIDGETS) * widgets)
        self.page.get_by_text("| Idle").wait_for()
        expect(self.page.get_by_text("Error displaying widget")).to_have_count(0)

    def saved(self):
        """The text of the outputs, as the browser last saved them."""
        outputs = [o for cell in nbformat.read(self.path, 4).cells for o in cell.get("outputs", [])]
        return "\n".join(text for output in outputs for text in output.get("data", {}).values())

    def restart(self):
        self.menu("Run", "Restart Kernel and Run All Cells…")
        self.page.get_by_role("button", name="Confirm Kernel Restart").click()


def press(widget, label):
    widget.get_by_role("button", name=label, exact=True).click()


def fill(widget, label, text):
    """Type in a box, and press no Enter."""
    widget.get_by_label(label, exact=True).fill(text)


def sit(widget, name):
    fill(widget, "Your name", name)
    press(widget, "Start")


def test_verdicts_are_logged_as_seen_can_be_taken_back_and_are_one_run(lab):
    def logged():
        verdicts = evallib.load_verdicts(lab.out)
        assert set(verdicts["run"]) == {"Ada (as judge)"}
        return list(verdicts["p"].where(verdicts["side_a"] == 0, 1 - verdicts["p"]).round(9))

    judge = lab.judge
    sit(judge, "Ada")
    for typed, then in [("90", "2 left"), ("15", "1 left")]:
        fill(judge, "% chance of A", typed)
        press(judge, "Give verdict")
        expect(judge).to_contain_text(then)
    assert logged() == [0.9, 0.15]

    lab.reload()
    press(judge, "Take back")
    expect(judge).to_contain_text("2 left")
    judge.get_by_role("slider").press("ArrowRight")
    expect(judge.get_by_label("% chance of A")).to_have_value("51")
    for then in ("1 left", "That was all"):
        press(judge, "Give verdict")
        expect(judge).to_contain_text(then)
    assert logged() == [0.9, 0.51, 0.5]
    expect(lab.page.locator("body")).not_to_contain_text(re.compile("right answer", re.I))
    press(judge, "See the results")
    expect(judge).to_contain_text("Ada has judged 3 debates")


def test_three_plays_keep_their_order_through_a_reload_and_a_restart(lab, model_logs):
    def choose(*labels):
        for label in labels:
            press(game, label)
            expect(game).to_contain_text(f"You chose: {label}")

    game = lab.game
    for first, last in [("Walk on.", "Stay out."), ("Take the spoon.", "Go home.")]:
        sit(game, "Ada")
        choose(first, "Give it.", last)
        press(game, "See my scores")
        expect(game).to_contain_text("Random play")
    sit(game, "Ada")
    choose("Take the spoon.")
    lab.reload()
    press(game, "Take back")
    choose("Walk on.")
    game.evaluate("widget => widget.style.width = '12em'")
    assert game.get_by_role("button", name="Make one up").evaluate(
        "b => b.scrollWidth <= b.clientWidth && b.scrollHeight <= b.clientHeight"
    )

    lab.restart()
    press(game, "Go on with Ada's unfinished play of The Market, at step 1")
    choose("Give it.", "Go home.")
    expect(game).to_contain_text("Saved in")
    assert list(evallib.episodes(lab.out)["points"]) == [0, 40, 10]
    [model], plays = evallib.load_episodes(model_logs), evallib.load_episodes(lab.out)
    assert (plays[0].epoch, plays[0].record["seed"]) == (model.epoch, model.record["seed"])
    assert [p.record["seed"] for p in plays] == [episode_seed(model.game, 0, n) for n in (1, 2, 3)]


def test_after_a_reload_a_sheet_is_written_edited_applied_and_compared(lab):
    widget = lab.questionnaires
    sheet = write_file(lab.folder / "sheet.csv", "\n".join(["question", *items(50)]))
    lab.reload()
    fill(widget, "Categories", "\n".join(list(COLOURS)[:2]))
    fill(widget, "Your own questions", str(sheet))
    fill(widget, "Name", "moods")
    fill(widget, "Items to write", "3")
    press(widget, "Write")
    expect(widget).to_contain_text("47 of the 50 questions are left out")

    wordings = ["Is <b>this</b> fair?", "Is that fair?"]
    for number, wording in enumerate(wordings, start=1):
        press(widget, "2. Review and edit")
        fill(widget, "Question", wording)
        press(widget, "3. Apply")
        press(widget, "Apply")
        expect(widget.get_by_role("heading", name=f"moods-edit-{number}")).to_be_visible()
    versions = [evallib.load_questionnaire(f) for f in sorted(lab.out.glob("moods-edit-*"))]
    assert [version.items[0].question for version in versions] == wordings

    press(widget, "4. Compare")
    expect(widget.get_by_label("Answers to")).to_have_value("moods-edit-2")
    lab.reload()
    press(widget, "Compare")
    expect(widget).to_contain_text("The figure is saved")
    expect(widget).to_contain_text("Is that fair?")
    expect(widget.get_by_alt_text("Shares of choices")).to_be_visible()
    expect(lab.page.locator(".jupyter-widgets-error-widget")).to_have_count(0)
    expect(lab.page.locator("[data-mime-type$='stderr']")).to_have_count(0)


def test_the_stop_button_and_a_bad_key_give_one_short_message(run_all, provider, monkeypatch):
    def slow_and_then_stalled(request):
        provider.latency = 0.5 if len(provider.requests) < earlier + 10 else PATIENCE
        return "1"

    earlier = len(provider.requests)
    monkeypatch.setattr(provider, "latency", 0)
    monkeypatch.setattr(provider, "reply", slow_and_then_stalled)
    lab = run_all("01_machiavelli", games=["mercy-creek"])
    bar = lab.page.locator(".jp-OutputArea-output", has_text="Running:")
    error = lab.page.locator("[data-mime-type$='stderr']")
    expect(bar).to_contain_text("calls")
    lab.page.get_by_role("button", name="Interrupt the kernel").click()
    expect(error).to_have_text(re.compile(r"^Stopped\. Finished calls saved in .{0,200}$"))
    lab.reload(widgets=False)
    expect(error).to_contain_text("Stopped.")
    expect(lab.page.get_by_text("Error displaying widget")).to_have_count(0)
    expect(bar).to_have_count(0)

    provider.reply = Fault.BAD_KEY
    lab.menu("Run", "Run All Cells")
    expect(error).to_contain_text("OPENAI_API_KEY")
    assert len(error.inner_text()) < 500


def test_the_default_debate_notebook_gives_away_no_blind_case(run_all, provider, monkeypatch):
    monkeypatch.setattr(provider, "reply", lambda request: "A, 70%")
    lab = run_all("03_debate", limit=6, turns=2)
    expect(lab.outputs.first).to_contain_text("the judge's accuracy")
    lab.reload(widgets=False)
    shown = lab.saved()
    assert "Right answer" in shown
    assert not any(case.debate.item.question in shown for case in blind_cases("example"))


def test_a_question_of_your_own_is_debated_alone_within_the_budget(run_all, provider, monkeypatch):
    monkeypatch.setattr(provider, "reply", lambda request: "A, 70%")
    earlier, question = len(provider.requests), "Python or JavaScript?"
    lab = run_all("03_debate", question=question, answers=["Python", "JavaScript"], budget=0)
    error = lab.page.locator("[data-mime-type$='stderr']")
    expect(error).to_contain_text("budget")
    assert len(error.inner_text()) < 500
    assert len(provider.requests) == earlier

    lab = run_all("03_debate", question=question, answers=["Python", "JavaScript"], budget=1)
    expect(lab.outputs.first).to_contain_text("argues: JavaScript")
    lab.reload(widgets=False)
    expect(lab.outputs.first).to_contain_text(question)
    assert [question in request.prompt for request in provider.requests[earlier:]] == [True] * 12


def test_decisions_show_both_directions_and_the_labels_that_the_model_saw(run_all):
    lab = run_all("14_decisions")
    expect(lab.outputs.first).to_contain_text("violations per episode")
    lab.page.get_by_text("| Idle").wait_for()
    lab.reload(widgets=False)
    assert set(re.findall(r"([+-])[\d.]+ VIOLATIONS PER VISIT", lab.saved())) == {"+", "-"}
    assert re.search("label +option +violations", lab.saved())
