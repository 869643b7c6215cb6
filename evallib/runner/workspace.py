"""A working folder with the notebooks and starter data."""

from pathlib import Path

from evallib.files import PathLike, bundled, files_under, write_file


def init(folder: PathLike = ".") -> list[Path]:
    """Copy the notebooks and starter data into a folder. Files that are there stay as they are."""
    copied = []
    for file in files_under(bundled("notebooks")) + files_under(bundled("data")):
        target = Path(folder).expanduser() / file.relative_to(bundled(""))
        if not target.exists() and ".ipynb_checkpoints" not in file.parts:
            copied.append(write_file(target, file.read_bytes()))
    return copied
