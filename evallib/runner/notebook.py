"""Find a notebook, and execute it through papermill."""

import logging
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import Any, Self, TextIO

from filelock import FileLock, Timeout

from evallib.display import BATCH
from evallib.errors import GO_ON, InputError, Interrupted, unknown
from evallib.files import PathLike, bundled, cache_folder, digest, parse_json, read_text, write_file
from evallib.models import ledger
from evallib.models.ledger import total_line
from evallib.runner.outputs import Outputs
from evallib.runner.parameters import Parameter, declared, keys_among, typed_values

STOP_SECONDS = 12
_KERNELS: dict[Path, "_Kernel"] = {}  # those that are running, by their notebook's folder


class NotebookFailed(InputError):
    """A cell raised, or the kernel died."""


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
        if typed.get("settings") and "model_args" in self.parameters:  # as in the run notebooks
            from evallib.models.runs import model_options

            model_options(typed["settings"], system=typed.get("system"))
        return typed

    def execute(
        self,
        values: Mapping[str, object],
        out: Path,
        *,
        cwd: Path | None = None,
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

        given = {"out": str(out.absolute() if cwd else out)} if "out" in self.parameters else {}
        typed = self.typed({**values, **given})
        budget = typed.get("budget")  # It holds over all of the notebook's runs.
        limit = ledger.environment(ledger.left(budget if isinstance(budget, int | float) else None))
        watcher = "terminal" if progress and progress.isatty() else "none"
        environment = {**os.environ, BATCH: watcher, **limit, **(variables or {})}
        keys = [*keys_among(os.environ).values(), *keys_among(typed).values()]
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Results cannot be written in {out}: {error.strerror}.") from None
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        executed, kernel = out / f"{self.name}.ipynb", _Kernel(env=environment, cwd=cwd)
        with self._keeping_earlier(executed, typed):
            try:
                _KERNELS[out] = kernel
                papermill.execute_notebook(
                    nbformat.reads(self.text, 4),
                    None,  # papermill's writer would change the working folder under other threads.
                    typed,
                    progress_bar=False,
                    stderr_file=progress,
                    stdout_file=printed,
                    **kernel.options(),
                )
            except papermill.PapermillExecutionError as error:
                cause = error.evalue
                if error.traceback != [cause]:  # It is not one of our `Explained` errors.
                    cause = f"{error.ename}: {cause}" + f"\nSee {executed}" * keep
                raise NotebookFailed(_without(keys, cause)) from None
            except DeadKernelError:
                raise NotebookFailed(f"The kernel died. Its calls are saved. {GO_ON}") from None
            except RuntimeError as error:
                raise NotebookFailed(f"The kernel did not start: {error}") from None
            finally:
                _KERNELS.pop(out, None)
                if keep and kernel.document:
                    # Here papermill keeps all that it was given, another run's outputs included.
                    kernel.document.metadata.papermill.pop("input_path", None)
                    text = nbformat.writes(_without_bars(kernel.document))
                    write_file(executed, _without(keys, text))
        return executed

    def watch(self, values: Mapping[str, object], out: Path, **options: Any) -> Path:
        """`execute`, for a user who sees its progress and can stop it with Ctrl-C."""
        # On the main thread, nbclient would take Ctrl-C for itself and report a dead kernel.
        with TemporaryDirectory() as scratch, ThreadPool(1) as pool:
            file = Path(os.environ.get(ledger.FILE) or Path(scratch, "ledger"))
            options |= {"progress": sys.stderr, "variables": ledger.environment(None, file)}
            job = pool.apply_async(self.execute, (values, out), options)
            try:
                return job.get()
            except KeyboardInterrupt:
                stop_kernels([out], job.ready)
                raise stopped(out, ledger.Spending.read(file).billed) from None

    @contextmanager
    def _keeping_earlier(self, executed: Path, values: Mapping[str, object]) -> Iterator[None]:
        """Have a model's run replace no other's files. A second command waits its turn."""
        if (model := self.parameters.get("model")) is None:
            yield
            return
        chosen = values.get("model", model.default)
        outputs = Outputs(executed.parent, self.parameters, chosen, executed)
        with alone_in(executed):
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
    return found.watch(values, folder)


@contextmanager
def alone_in(place: Path) -> Iterator[None]:
    """Wait for any other command on this machine that is writing to this file or folder."""
    lock = FileLock(cache_folder("locks") / digest(str(place.resolve())))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger(__name__).warning(f"Waiting for the command that is writing {place}.")
        held = lock.acquire()
    with held:
        yield


def stop_kernels(folders: Collection[Path], have_ended: Callable[[], bool]) -> None:
    """Press the stop button of the notebooks that run into these folders, until they have ended.

    Those that take too long are killed, and after another Ctrl-C all of them are.
    """
    deadline = time.monotonic() + STOP_SECONDS
    while not have_ended() and time.monotonic() < deadline:
        try:
            for kernel in filter(None, map(_KERNELS.get, folders)):
                if kernel.process and kernel.document:  # Any sooner, it would print a traceback.
                    kernel.process.send_signal(signal.SIGINT)  # It is deaf between two cells.
            time.sleep(0.5)
        except KeyboardInterrupt:
            break
    kill_kernels(folders)


def kill_kernels(folders: Iterable[Path]) -> None:
    """End the notebooks that this process is executing into these folders, at once."""
    for kernel in filter(None, map(_KERNELS.get, folders)):
        if kernel.process:
            kernel.process.kill()


def stopped(out: Path, cost: float) -> Interrupted:
    """What a command says after Ctrl-C."""
    return Interrupted(f"Stopped. Finished calls are saved in {out}. {total_line(cost)}. {GO_ON}")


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


class _Kernel:
    """A kernel of this Python, whatever `python3` means among the user's kernels."""

    def __init__(self, **launch: object) -> None:
        self.launch = launch
        self.process: Popen[bytes] | None = None
        self.document: Any = None  # the notebook that it fills in, once it is ready

    def options(self) -> dict[str, Any]:
        """The arguments with which papermill starts it."""
        from jupyter_client.kernelspec import KernelSpecManager
        from jupyter_client.manager import AsyncKernelManager

        kernel = self

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                options["extra_arguments"].append("--IPKernelApp.log_level=CRITICAL")
                await super().start_kernel(**options | kernel.launch)
                kernel.process = self.provisioner.process  # type: ignore[union-attr]

        return {
            "kernel_name": "python3",
            "language": "python",
            "kernel_manager_class": Manager,
            "on_notebook_start": lambda notebook: setattr(self, "document", notebook),
        }


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return text


def _without_bars(document: Any) -> Any:
    """The notebook without the traces of progress bars, which redraw with a carriage return."""
    for cell in document.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                output.text = re.sub(r"\r[^\r\n]*|\x1b\[A", "", output.text)
                if not output.text.strip():
                    cell.outputs.remove(output)
    return document
