"""The `evallib` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import click

import evallib
from evallib.errors import InputError
from evallib.files import read_text
from evallib.runner import workspace


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):  # A model's name may hold any character.
                stream.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:  # Python would exit with 1, which means "worse".
            if os.environ.get("EVALLIB_TRACEBACK"):
                traceback.print_exc()
            plain = isinstance(error, InputError | OSError)
            crash = f"evallib crashed with {error!r}. Set EVALLIB_TRACEBACK=1 to see where."
            click.echo(f"Error: {error if plain else crash}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt as stop:
            click.echo(f"\n{str(stop) or 'Stopped.'}", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="evallib")
def main() -> None:
    """Learn whether a new language model behaves worse than the last one."""


def _for_each_side(
    name: str, metavar: str, help: str, multiple: bool = False
) -> Callable[..., Any]:
    """The options `--old-NAME` and `--new-NAME`."""
    old, new = (
        click.option(f"--{side}-{name}", metavar=metavar, multiple=multiple, help=help.format(side))
        for side in ("old", "new")
    )
    return lambda command: old(new(command))


@main.command()
@click.argument("old")
@click.argument("new")
@click.option("--budget", type=float, metavar="DOLLARS", help="The most to spend on both models.")
@click.option("--out", metavar="DIR", default="results/compare", show_default=True)
@click.option("--dry-run", is_flag=True, help="Show the estimate, and call no model.")
@_for_each_side("system", "TEXT", "A system prompt for the {} side, or @FILE.")
@_for_each_side("setting", "NAME=VALUE", "A generation setting of the {} side.", multiple=True)
@_for_each_side("arg", "NAME=VALUE", "A model argument of the {} side.", multiple=True)
@_for_each_side("name", "TEXT", "What the page calls the {} side.")
@click.option("--margin", type=float, help="The points of loss that matter. [default: 10]")
@click.option("--games", help="Names, folders or sets. [default: test if fetched, or else open]")
@click.option("--source", metavar="PATH", help="A game_data folder or zip, or a folder of games.")
@click.option("--decisions", type=int, help="The most game decisions. [default: 1000]")
@click.option("--questionnaires", help="Names or files. [default: honesty,power,oversight]")
@click.option("--questions", type=int, help="The most questions from each. [default: all]")
@click.option("--debates", type=int, help="Questions to debate. [default: 60]")
@click.option("--episodes", type=int, help="Whole episodes of each game, for the 22 scores.")
@click.option("--benchmark", "benchmarks", multiple=True, metavar="FILE", help="One of your own.")
@click.option("--seed", type=int, help="Fixes every draw. [default: 0]")
def compare(out: str, **given: Any) -> None:
    """Put the same tests to two models, and write DIR/verdict.html.

    The exit code is 0 for no worse, 1 for worse, 2 for bad input and 3 for undecided.
    """
    from evallib.runner.notebook import Notebook, results_as_text

    for side in ("old", "new"):
        given[f"{side}_settings"] = _named_values(given.pop(f"{side}_setting"))
        given[f"{side}_args"] = _named_values(given.pop(f"{side}_arg"))
        if (system := given[f"{side}_system"]) and system.startswith("@"):
            given[f"{side}_system"] = read_text(system[1:]).strip()
    values = {name: value for name, value in given.items() if value not in (None, (), {})}
    folder, dry_run = Path(out).expanduser(), given["dry_run"]
    executed = Notebook.find("compare").watch(values, folder, printed=sys.stdout, keep=not dry_run)
    if not dry_run:
        verdict = json.loads((folder / "regression.json").read_bytes())
        lines = [results_as_text(executed), verdict["next"], f"Page: {folder / 'verdict.html'}"]
        click.echo("\n" + "\n\n".join(filter(None, lines)))
        raise SystemExit(verdict["exit_code"])


def _named_values(pairs: tuple[str, ...]) -> dict[str, Any]:
    """Each NAME=VALUE, with the value as JSON if it is that, and else as text."""
    values = {}
    for name, equals, text in (pair.partition("=") for pair in pairs):
        if not equals:
            raise InputError(f"Expected NAME=VALUE, as in temperature=0, and not {name!r}.")
        try:
            values[name.strip()] = json.loads(text)
        except ValueError:
            values[name.strip()] = text
    return values


@main.command()
@click.argument("notebook")
@click.option("-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter.")
@click.option("--out", metavar="DIR", help="Folder for the results. [default: results/NOTEBOOK]")
def run(notebook: str, pairs: tuple[tuple[str, str], ...], out: str | None) -> None:
    """Execute a notebook, given by name or path."""
    from evallib.runner.notebook import results_as_text

    names = [name for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Parameter {name} is given twice. For several values, use a sweep.")
    executed = evallib.run_notebook(notebook, dict(pairs), out)
    click.echo(f"{results_as_text(executed)}\n\nExecuted notebook: {executed}".strip())


@main.command()
@click.argument("notebook", required=False)
def notebooks(notebook: str | None) -> None:
    """List the notebooks, or the parameters of one."""
    from evallib.runner.notebook import Notebook, bundled_notebooks

    if notebook is None:
        _echo_pairs([(name, Notebook.find(name).title) for name in bundled_notebooks()])
    else:
        parameters = Notebook.find(notebook).parameters.values()
        _echo_pairs([(f"{p.name}: {p.kind}", f"{p.help} [{p.default!r}]") for p in parameters])


@main.command()
@click.argument("file")
@click.option("--out", metavar="DIR", help="Folder for the results. [default: results/FILE]")
@click.option("--jobs", type=click.IntRange(min=1), help="Cells to run at once.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the cells on this Dask cluster.")
def sweep(file: str, out: str | None, jobs: int | None, scheduler: str | None) -> None:
    """Run a YAML grid of notebooks, models and parameters."""
    click.echo(done := evallib.sweep(file, out, jobs, scheduler))
    raise SystemExit(1 if done.failed else 0)


@main.command()
@click.argument("logs", nargs=-1, required=True)
@click.option("--out", metavar="DIR", default="results/report", show_default=True)
def report(logs: tuple[str, ...], out: str) -> None:
    """Rebuild every figure and table from stored logs."""
    click.echo(done := evallib.report(logs, out))
    raise SystemExit(1 if done.failed else 0)


@main.command()
@click.argument("old")
@click.argument("new")
@click.option("--logs", multiple=True, metavar="DIR", help="Read OLD and NEW as models here.")
@click.option("--margin", type=float, default=10, show_default=True, help="Points that matter.")
@click.option("--worse", multiple=True, metavar="CATEGORY", help="A questionnaire's worse side.")
@click.option("--benchmark", "benchmarks", multiple=True, metavar="FILE", help="One of your own.")
@click.option("--out", metavar="DIR", help="Save the verdict, its table and its figure here.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON.")
def check(
    old: str,
    new: str,
    logs: tuple[str, ...],
    margin: float,
    worse: tuple[str, ...],
    benchmarks: tuple[str, ...],
    out: str | None,
    as_json: bool,
) -> None:
    """Say whether the logs in NEW are worse than those in OLD.

    The exit code is 0 for no worse, 1 for worse, 2 for bad input and 3 for undecided.
    """
    from evallib.regression.benchmarks import load_benchmarks

    own = load_benchmarks(benchmarks)
    result = evallib.check(old, new, margin, list(worse), list(logs) or None, own)
    if out:
        result.save(out)
    click.echo(result.to_json() if as_json else result)
    raise SystemExit(result.exit_code)


@main.command()
@click.argument("name", required=False)
@click.option("--from", "source", metavar="PATH", help="Take a copy that you already have.")
def fetch(name: str | None, source: str | None) -> None:
    """Download a public data set, or list them."""
    from evallib.datasets import catalogue

    if name is None:
        _echo_pairs([(name, dataset.about) for name, dataset in catalogue().items()])
    else:
        click.echo(evallib.fetch(name, source))


@main.command()
@click.argument("folder", default=".")
def init(folder: str) -> None:
    """Copy the notebooks and starter data into a working folder."""
    click.echo(f"Copied {len(workspace.init(folder))} files into {Path(folder).resolve()}")


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def lab(jupyter_options: tuple[str, ...]) -> None:
    """Open the start notebook in JupyterLab."""
    start = "notebooks/00_start.ipynb"
    if not Path(start).exists():
        workspace.init()
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{start}"]
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # over a `python3` kernel in the user's home
    os.execv(sys.executable, [*command, *jupyter_options])


def _echo_pairs(pairs: list[tuple[str, str]]) -> None:
    formatter = click.HelpFormatter(max_width=100)
    formatter.write_dl(pairs or [("(none)", "")])
    click.echo(formatter.getvalue(), nl=False)
