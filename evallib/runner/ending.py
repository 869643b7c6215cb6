"""End a notebook early, as a success."""

import warnings
from typing import NoReturn


def end_notebook(reason: str) -> NoReturn:
    """Print `reason`, and skip the remaining cells under "Run All", papermill and `evallib run`."""
    print(reason)
    warnings.filterwarnings("ignore", "To exit: use")  # IPython's advice to a user who typed it
    raise SystemExit(0)
