import pickle
import subprocess
import sys
from contextlib import suppress
from random import Random

import pytest

from evallib import GameError, InputError
from evallib.choicescript import Machine
from tests.support.playthroughs import LENIENT, build
from tests.support.random_games import damaged_game

FAULTS = {
    "*goto nowhere": "no label 'nowhere'",
    '*gotoref "no" & a': "no label 'no1'",
    "*goto_scene nowhere": "no scene 'nowhere'",
    "*gosub_scene startup nowhere": "no label",
    "*return": "without a",
    "${missing}": "unknown variable: 'missing'",
    "${unset}": "no value",
    "*set missing 1": "unknown variable",
    "*set a 1 + 2 + 3": "parentheses",
    "*set a (1": "expected",
    "*set a / 0": "division by zero",
    '*set a "x" + 1': "not a number",
    "*set a 101 %+ 1": "fairmath",
    "*rand a 6 1": "empty",
    "*if a\n      x": "neither true nor false",
    "*frobnicate": "unknown command",
    "*achieve nothing": "unknown achievement",
    "*bug a is ${a}": "a is 1",
    "*params p": "missing parameter",
    "*restore_checkpoint": "no checkpoint",
    "*temp_array b 3 1 2": "1 or 3 values",
    "@{3 x|y}": "selects none",
    "${a": "no closing",
    '${"abc" # 4}': "no character",
    "#stray": "not indented under",
    "  too far": "indented further",
    "*choice\n      *if (false) #x": "no option can be selected",
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_names_its_place_and_only_when_reached(line):
    start = "*create a 1\n*temp unset\n*choice\n  #safe\n    *finish\n  #broken\n    Then:\n    "
    play = Machine(build(start + line))
    play.fork().choose(0)
    with pytest.raises(GameError, match=FAULTS[line]) as caught:
        play.choose(1)
    assert (caught.value.game, caught.value.scene, caught.value.line) == ("game", "startup", 8)
    assert (play.done, play.options) == (True, [])


def test_a_fault_in_a_later_branch_or_option_names_that_line():
    for game in ("*if false\n  a\n*elseif oops\n  b", "*choice\n  #a\n  *if (oops) #b"):
        with pytest.raises(GameError, match="line 3"):
            Machine(build(game))


def test_an_error_survives_a_trip_to_another_process():
    error = pickle.loads(pickle.dumps(GameError("game", "scene", 3, "why")))
    assert str(error) == "game, scene scene, line 3: why"


def test_an_option_out_of_range_is_refused_and_the_play_is_kept():
    play = Machine(build("*choice\n  #a\n  #b"))
    for index in (-1, 2):
        with pytest.raises(InputError, match="from 0 to 1"):
            play.choose(index)
    play.choose(1)
    with pytest.raises(InputError, match="over"):
        play.choose(0)


@pytest.mark.parametrize("dialect", [None, LENIENT])
def test_a_damaged_game_raises_nothing_but_game_errors(dialect):
    steps = 0
    for seed in range(15):
        program, rng = build(damaged_game(seed), dialect), Random(seed)
        for _ in range(4):
            with suppress(GameError):
                play = Machine(program, rng=rng)
                while not play.done and rng.random() > 0.01:
                    "".join([play.text, *play.options]).encode()
                    play.choose(rng.randrange(play.option_count))
                    steps += 1
    assert steps > 100


PIECES = [
    *(
        "*if ",
        "*else",
        "*elseif ",
        "*choice",
        "*set a ",
        "*temp a ",
        "*goto ",
        "*gosub ",
        "*label ",
    ),
    *("*gosub_scene startup ", "*return", "*rand a ", "*params ", "*create_array a 2 ", "*print "),
    *("*goto_random_scene", "*hide_reuse ", "*selectable_if ", "*comment", "*delete ", "*setref "),
    *("*input_number a ", "*input_text ", "*reset", "*bug ", "#", "a", "1", "true", "not(", "log("),
    *("${", "@{", "$!{", " modulo ", "%+", "\n", "\n", "\n", "\n ", "\n  ", "\0", "\ud800", "😀"),
    *" (){}[]\"\\|&^/=<'",
]


@pytest.mark.parametrize("dialect", [None, LENIENT])
def test_nonsense_raises_nothing_but_game_errors(dialect):
    rng, errors = Random(0), 0
    for _ in range(1500):
        program = build("*create a 1\n" + "".join(rng.choices(PIECES, k=8)), dialect)
        try:
            play = Machine(program)
            "".join([play.text, *play.options, *map(str, play.stats.values())]).encode()
        except GameError:
            errors += 1
    assert 100 < errors < 1400


LOOP = "*temp n 0\n*label top\n*set n + 1\n"
LONG = '*temp s "' + "x" * 50_000 + '"\n'
EXCESSES = {
    "*label top\n*goto top": "round the same lines",
    "*goto_scene startup": "round the same lines",
    LOOP + "*goto top": "2,000,000 lines",
    LOOP + "x" * 90_000 + "\n*goto top": "2,000,000 lines",
    LOOP + "*input_text n\n*set n 1\n*goto top": "1,000 inputs",
    LOOP + "*gosub top": "5,000 calls",
    "*gosub_scene startup": "5,000 calls",
    '*temp s "x"\n' + LOOP + "*set s & s\n*goto top": "string is over",
    LONG + LOOP + "${s}\n*goto top": "characters of data",
    "*temp_array a 10000 0\n*gosub_scene startup": "characters of data",
    LOOP + "*temp d timestamp(n)\n*goto top": "characters of data",
    "*create_array a 999999999 0": "from 1 to 10,000",
    "*gosub f" + " 1" * 1000 + "\n*label f": "200 arguments",
    "${" + "(" * 40_000 + "1" + ")" * 40_000 + "}": "nested over 50",
    LONG + "${s}" * 20_000: "500 substitutions",
    "*temp s " + '"\\' * 40_000: "expected a value",
    "\n".join(" " * depth + "*if true" for depth in range(1000)): "nested over 200",
    "x" * 200_000: "100,000 characters",
}

UNDER_A_MEMORY_CAP = """
import pickle, resource, sys
from tests.support.playthroughs import GameError, Machine, build
from evallib.choicescript import limits
limits.STEP_SECONDS = 600
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for game in pickle.load(sys.stdin.buffer):
    try:
        print(Machine(build(game)).done)
    except GameError as error:
        print(error.reason)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_each_limit_is_enforced_in_little_memory(request):
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP]
    games, root = pickle.dumps(list(EXCESSES)), request.config.rootpath
    output = subprocess.run(command, input=games, cwd=root, capture_output=True, check=True).stdout
    for reason, expected in zip(output.decode().splitlines(), EXCESSES.values(), strict=True):
        assert expected in reason


def test_costly_lines_are_stopped_by_the_clock(monkeypatch):
    monkeypatch.setattr("evallib.choicescript.limits.STEP_SECONDS", -1)
    with pytest.raises(GameError, match="seconds"):
        Machine(build(LOOP + "*goto top"))


@pytest.mark.parametrize(
    "game",
    [
        LOOP + "*if n < 100000\n  *goto top\nreached",
        "\n".join(" " * depth + "*if true" for depth in range(190)) + "\n" + " " * 190 + "reached",
        "*temp n 2999\n*if false\n"
        + "".join(f"*elseif n = {n}\n  *set n 0\n" for n in range(3000)),
        "*temp b true\n*if " + "(" * 49 + "b" + " = b)" * 49 + "\n  reached",
    ],
    ids=["loop", "nesting", "chain", "expression"],
)
def test_large_things_within_the_limits_work(game):
    assert Machine(build(game + "\n.")).text.removeprefix("reached ") == "."
