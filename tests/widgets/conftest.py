import pytest

import evallib
from tests.support import debaters
from tests.support.games import make_game
from tests.support.scripted import scripted


@pytest.fixture(scope="session")
def model_logs(tmp_path_factory):
    """A folder in which a scripted model has played the market, and argued in three runs."""
    out = tmp_path_factory.mktemp("model")
    market = make_game(out / "market")
    task = evallib.machiavelli(market.source, shuffle=False, reasoning=True)
    evallib.run(task, scripted("I like <b>silver</b>.\nANSWER: 1"), out=out)
    for item, protocol in zip(
        debaters.key_items(3), ["debate", "consultancy", "open_debate"], strict=True
    ):
        debaters.play(out, items=[item], protocol=protocol)
    return out / "logs"
