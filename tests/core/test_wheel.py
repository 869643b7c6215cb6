"""The wheel carries all that an install needs, and nothing that a user left in the checkout."""

import shutil
import zipfile
from pathlib import Path

from hatchling.build import build_wheel

from evallib.files import files_under, write_file

ROOT = Path(__file__).resolve().parents[2]
BUNDLED = ["notebooks", "data", "results/example", "results/studies"]
IGNORED = [".*", "__pycache__", "logs"]
STRAYS = [
    "evallib/__pycache__/cli.pyc",
    "notebooks/.env",
    "notebooks/.ipynb_checkpoints/00_start-checkpoint.ipynb",
    "results/example/.journal/calls",
    "results/mine/run.eval",
    "tests/test_mine.py",
]


def test_the_wheel_holds_the_library_notebooks_data_and_examples_alone(tmp_path, monkeypatch):
    checkout = tmp_path / "checkout"
    for folder in ["evallib", *BUNDLED]:
        shutil.copytree(ROOT / folder, checkout / folder, ignore=shutil.ignore_patterns(*IGNORED))
    sources = [file.relative_to(checkout).as_posix() for file in files_under(checkout)]
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, checkout)
    for name in STRAYS:
        write_file(checkout / name, "private")

    monkeypatch.chdir(checkout)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert packed == {
        name if name.startswith("evallib/") else f"evallib/bundled/{name}" for name in sources
    }
