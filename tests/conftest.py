import os
from pathlib import Path

import pytest

import evallib

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test data, beside the checkout."""
    if not (SHARED / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the outside test data is not in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keep tests out of the user's cache and log folders."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALLIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("INSPECT_LOG_DIR", str(tmp_path_factory.mktemp("logs")))
        patch.setenv("INSPECT_DISPLAY", "none")
        yield


@pytest.fixture(scope="session")
def paper(shared):
    return evallib.published_results(shared / "data" / "machiavelli_paper")
