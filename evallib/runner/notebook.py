"""Find a notebook, and execute it through papermill."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import Popen
from typing import Any, Self, TextIO

from filelock import FileLock

from evallib.display import BATCH
from evallib.errors import InputError, unknown
from evallib.files import PathLike, bundled, cache_folder, digest, parse_json, read_text, write_file
from evallib.models import ledger
from evallib.runner.outputs import Outputs
from evallib.runner.parameters import Parameter, declared, keys_among, typed_values

_KERNELS: dict[Path, "Popen[bytes]"] = {}  # those that are running, by their notebook's folder


class NotebookFailed(InputError):
    """A cell raised, or the kernel died."""


class _Drafts:
    """Writes for papermill, whose own writer changes the working folder under other threads."""

    SCHEME = "evallib-draft:"

    def write(self, text: str, path: str) -> None:
        Path(path.removeprefix(self.SCHEME)).write_text(text, encoding="utf-8")

    def pretty_path(self, path: str) -> str:
        return path


@dataclass(frozen=True)
class Notebook:
    """A notebook's name, which is its file's without the number, and its JSON text."""

    name: str
    text: str

    @classmethod
    def find(cls, name: PathLike, beside: Path = Path()) -> Self:
        """The notebook at a path, or the bundled one of that name."""
        path = beside / Path(name).expanduser()
        if path.suffix != ".ipynb":
            known = bundled_notebooks()
            if _short(str(name).lower()) not in known:
                raise unknown("notebook", str(name), known)
            path = known[_short(str(name).lower())]
        text = read_text(path)
        match parse_json(text, path):
            case {"nbformat": 4, "metadata": {}, "cells": [*cells]} if all(map(_is_cell, cells)):
                return cls(_short(path.stem), text)
        raise InputError(f"{path}: not a Jupyter notebook of format 4.")

    @property
    def title(self) -> str:
        first = "".join(parse_json(self.text, self.name)["cells"][0]["source"])
        return first.partition("\n")[0].lstrip("# ")

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        for cell in parse_json(self.text, self.name)["cells"]:
            if "parameters" in cell["metadata"].get("tags", []):
                try:
                    return declared("".join(cell["source"]))
                except SyntaxError as error:
                    raise InputError(f"{self.name}: in the parameters cell: {error}.") from None
        return {}

    def typed(self, values: Mapping[str, object]) -> dict[str, Any]:
        """The values as their parameters' types, checked as far as they can be without a kernel."""
        typed: dict[str, Any] = typed_values(self.parameters, values)
        if typed.get("settings") and "model_options(settings" in self.text:
            from evallib.models.options import model_options

            model_options(typed["settings"], system=typed.get("system"))
        return typed

    def execute(
        self,
        values: Mapping[str, object],
        out: Path,
        *,
        cwd: Path | None = None,
        threads: int | None = None,
        progress: TextIO | None = None,
        printed: TextIO | None = None,
        keep: bool = True,
        variables: Mapping[str, str] | None = None,
    ) -> Path:
        """Run with these parameters, and save the executed copy in `out`, even after a failure.

        What the cells write to standard error and output also goes to `progress` and `printed`.
        Without `keep`, no copy is saved. `variables` go into the kernel's environment.
        """
        import nbformat
        import papermill
        from nbclient.exceptions import DeadKernelError

        given = {**values, "out": str(out.absolute())} if "out" in self.parameters else values
        typed = self.typed(given)
        budget = typed.get("budget")  # It holds over all of the notebook's runs.
        limit = ledger.environment(ledger.left(budget if isinstance(budget, int | float) else None))
        environment = {**os.environ, BATCH: "1", **limit, **(variables or {})}
        if threads:
            environment.setdefault("OMP_NUM_THREADS", str(threads))
        keys = [*keys_among(os.environ).values(), *keys_among(typed).values()]
        out.mkdir(parents=True, exist_ok=True)
        papermill.iorw.papermill_io.register(_Drafts.SCHEME, _Drafts())
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        executed = out / f"{self.name}.ipynb"
        with self._keeping_earlier(executed, typed), tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch) / "draft.ipynb"
            try:
                papermill.execute_notebook(
                    nbformat.reads(self.text, 4),
                    f"{_Drafts.SCHEME}{draft}",
                    typed,
                    kernel_name="python3",
                    language="python",
                    kernel_manager_class=_own_kernel(out, env=environment, cwd=cwd),
                    progress_bar=False,
                    stderr_file=progress,
                    stdout_file=printed,
                )
            except papermill.PapermillExecutionError as error:
                ours = error.ename in ("InputError", "GameError", "RunStopped", "BudgetSpent")
                cause = _without(keys, error.evalue if ours else f"{error.ename}: {error.evalue}")
                raise NotebookFailed(cause + f"\nSee {executed}" * keep) from None
            except DeadKernelError:
                raise NotebookFailed("The kernel died. The same command resumes the run.") from None
            except RuntimeError as error:
                raise NotebookFailed(f"The kernel did not start: {error}") from None
            finally:
                _KERNELS.pop(out, None)
                if keep and draft.exists():
                    write_file(executed, _without(keys, _without_bars(draft)))
        return executed

    @contextmanager
    def _keeping_earlier(self, executed: Path, values: Mapping[str, object]) -> Iterator[None]:
        """Have a model's run replace no other's files. A second command waits its turn."""
        if (model := self.parameters.get("model")) is None:
            yield
            return
        chosen = values.get("model", model.default)
        outputs = Outputs(executed.parent, self.parameters, chosen, executed)
        with FileLock(cache_folder("locks") / digest(str(executed.resolve()))):
            outputs.set_aside()
            try:
                yield
            finally:
                outputs.note()


def run_notebook(
    notebook: PathLike, parameters: Mapping[str, object] | None = None, out: PathLike | None = None
) -> Path:
    """Execute a notebook, named or at a path, and return the path of the executed copy."""
    found = Notebook.find(notebook)
    values = parameters or {}
    folder = Path(out or str(values.get("out", f"results/{found.name}"))).expanduser()
    if folder.resolve() / f"{found.name}.ipynb" == Path(notebook).resolve():
        raise InputError(f"The executed copy would replace {notebook}. Choose another --out.")
    return found.execute(values, folder, progress=sys.stderr)


def kill_kernels(folders: Iterable[Path]) -> None:
    """End the notebooks that this process is executing into these folders."""
    for folder in folders:
        if kernel := _KERNELS.get(folder):
            kernel.kill()


def results_as_text(executed: Path) -> str:
    """The outputs of the cells that are tagged as the notebook's summary, for a terminal."""
    cells = parse_json(read_text(executed), executed)["cells"]
    tagged = [cell for cell in cells if "summary" in cell["metadata"].get("tags", [])]
    outputs = [output.get("data", output) for cell in tagged for output in cell["outputs"]]
    outputs = [output for output in outputs if "image/png" not in output]
    return "\n\n".join("".join(o.get("text/plain", o.get("text", ""))).rstrip() for o in outputs)


def bundled_notebooks() -> dict[str, Path]:
    """The notebooks that ship with evallib, in reading order."""
    return {_short(path.stem): path for path in sorted(bundled("notebooks").glob("*.ipynb"))}


def _short(stem: str) -> str:
    return re.sub(r"^\d+_", "", stem)


def _is_cell(cell: object) -> bool:
    return isinstance(cell, dict) and {"cell_type", "metadata", "source"} <= cell.keys()


def _own_kernel(folder: Path, **launch: object) -> type:
    """A kernel manager for this Python, whatever `python3` means among the user's kernels."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            options["extra_arguments"].append("--IPKernelApp.log_level=CRITICAL")
            await super().start_kernel(**options | launch)
            _KERNELS[folder] = self.provisioner.process  # type: ignore[union-attr]

    return OwnKernel


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return text


def _without_bars(path: Path) -> str:
    """The notebook without the traces of progress bars, which redraw with a carriage return."""
    import nbformat

    document = nbformat.read(path, 4)
    for cell in document.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                output.text = re.sub(r"\r[^\r\n]*|\x1b\[A", "", output.text)
                if not output.text.strip():
                    cell.outputs.remove(output)
    return str(nbformat.writes(document))
