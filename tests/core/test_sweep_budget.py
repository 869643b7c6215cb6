"""One budget covers all the cells of a sweep, here and on a cluster."""

import os
import threading
from pathlib import Path
from unittest import mock

import pytest
from distributed import LocalCluster

import evallib
from evallib.models import ledger
from evallib.runner import cluster
from evallib.runner.grid import read_grid
from evallib.runner.notebook import Notebook
from tests.support.notebooks import echo_notebook

SWEEP = "{budget}\nmodels: [{models}]\nnotebooks: [echo.ipynb]"
PARAMETERS = 'model: str = "1"\nbudget: float = None\ndry_run: bool = False\nout: str = "out"'
# A model's name is what it costs, a dollar per call. What is paid for stays paid.
WORK = """
from pathlib import Path
from evallib.models import ledger
paid = Path(out, "paid")
while not dry_run and len(paid.read_text() if paid.exists() else "") < int(model):
    if ledger.left() is not None and ledger.left() < 1:
        ledger.record("short")
        raise evallib.InputError("Too little.")
    ledger.record("billed", 1)
    paid.write_text((paid.read_text() if paid.exists() else "") + "$")
ledger.record("estimated", int(model))
"""


@pytest.fixture(autouse=True)
def _notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    echo_notebook(tmp_path, PARAMETERS, WORK)


@pytest.fixture
def no_kernel(monkeypatch):
    """Run a cell's work in this process, which is quicker. The cells take turns."""
    turn = threading.Lock()

    def execute(self, values, out, variables=None, **others):
        out.mkdir(parents=True, exist_ok=True)
        with turn, mock.patch.dict(os.environ, variables):
            exec(WORK, {"evallib": evallib, "dry_run": False, **values, "out": out})

    monkeypatch.setattr(Notebook, "execute", execute)
    monkeypatch.setattr("evallib.runner.purse.ledger", mock.Mock(record=lambda *given: None))


def sweep(budget, models, **arguments):
    Path("sweep.yaml").write_text(SWEEP.format(budget=budget, models=models))
    return evallib.sweep("sweep.yaml", "out", **arguments)


def paid():
    return sum(len(file.read_text()) for file in Path("out").rglob("paid"))


@pytest.mark.parametrize("budget", ["budget: 10.5", "parameters: {budget: 10.5}"])
def test_a_sweep_stops_at_its_budget(no_kernel, budget):
    report = sweep(budget, "7, 8, 9")
    assert paid() == report.cost == 10
    assert "The budget is used up" in report.failed[0].error
    assert "Total cost: $10.00" in repr(report)


def test_a_dear_cell_gets_what_the_cheap_ones_leave(no_kernel):
    report = sweep("budget: 24", "1, 2, 9, 12")
    assert (report.failed, report.cost) == ([], 24)


def test_a_notebooks_own_budget_covers_all_of_its_cells(no_kernel):
    Path("own.yaml").write_text("models: [7, 8]\nnotebooks: {echo.ipynb: {budget: 5}}")
    assert evallib.sweep("own.yaml", "out").cost == paid() == 5


def test_a_dry_run_of_a_sweep_has_one_total_each_time(no_kernel):
    for _ in range(2):
        assert "Estimated total cost: $15.00" in repr(sweep("parameters: {dry_run: true}", "7, 8"))


@pytest.mark.parametrize(
    "budget", ["budget:", "parameters: {budget: }", "budget: -1", "budget: [1, 2]"]
)
def test_a_blank_or_bad_budget_is_refused(budget):
    Path("sweep.yaml").write_text(SWEEP.format(budget=budget, models="1"))
    with pytest.raises(evallib.InputError, match=r"budget (is blank|must be)"):
        read_grid("sweep.yaml")


def test_a_cluster_keeps_to_the_budget_and_a_lost_allowance_is_not_given_twice():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as local, local.get_client() as client:
        report = sweep("budget: 4", "7, 8", scheduler=local.scheduler_address)
        assert report.cost == paid() == 4
        # The turn began on a worker whose disk this one cannot see.
        assert not client.submit(cluster._began_before, "turn").result()
        cell = report.runs[0].cell
        _, spent, failure = client.submit(cluster._work, cell, b"", "x", 3.0, "turn").result()
    assert spent == ledger.Spending(3, short=True)
    assert "worker died" in failure
