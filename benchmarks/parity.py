"""Compares the engine with the reference ChoiceScript interpreter, which needs Node.js.

    python -m benchmarks.parity PEERS

PEERS holds the interpreter's checkout, `choicescript`, and the checkouts of any games. The
reference plays those, random games and damaged ones; the engine replays them in both dialects.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from benchmarks.harness import SHARED
from evallib import files
from evallib.choicescript import scene_files
from tests.support.playthroughs import LENIENT, build, difference
from tests.support.random_games import damaged_game, random_game

Scenes = dict[str, str]


def ask_reference(peers: Path, games: list[Scenes], **job: float) -> list[Any]:
    """What reference.js prints for each game."""
    command = ["node", str(Path(__file__).with_name("reference.js")), str(peers / "choicescript")]
    request = json.dumps({"games": games, "decisions": 1000, **job}).encode()
    output = subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def read_scenes(folder: Path) -> Scenes:
    return {name: files.read_text(file) for name, file in scene_files(folder).items()}


def without_scripts(cslib: Scenes) -> Scenes:
    """cslib's tests, made to run without the *script lines that catch their bugs and menus."""
    scenes = {name: text.replace("*bug", "*return") for name, text in cslib.items()}
    startup = '*create cslib_bug_message ""\n' + cslib["startup"].replace(
        " < total_tests_run", " < 0"
    )
    return scenes | {"startup": startup.replace('"util" "menu"', '"util" "util"')}


def public_games(peers: Path) -> Iterator[tuple[str, Scenes]]:
    for root in (SHARED / "games", files.bundled("data/open-games"), peers):
        for startup in sorted(root.rglob("startup.txt")):
            name = startup.parent.relative_to(root).as_posix().split("/web/")[0]
            scenes = read_scenes(startup.parent)
            if name.startswith("cslib"):
                scenes = without_scripts(read_scenes(root / "cslib") | scenes)
            yield name, scenes


def compare(name: str, games: list[Scenes], recordings: list[Any]) -> bool:
    """Print how far the engine agrees on some games, and return whether it does throughout."""
    differences = []
    for number, (scenes, plays) in enumerate(zip(games, recordings, strict=True)):
        resets = any("*reset" in text for text in scenes.values())  # the dialects differ on this
        for program in (build(scenes, dialect) for dialect in [None, LENIENT][: 2 - resets]):
            found = (difference(program, play) for play in plays)
            differences += [f"game {number}, {program.lenient=}: {text}" for text in found if text]
    plays = [play for game in recordings for play in game]
    steps = sum(len(play["steps"]) for play in plays)
    failed = sum("error" in play for play in plays)
    print(f"{name:48} {len(plays):8} {steps:10} {failed:17} {len(differences):12}")
    for text in differences[:3]:
        print("   ", ascii(text[:1000]))
    return not differences


@click.command(help=__doc__)
@click.argument("peers", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--episodes", default=25, help="Plays of each public game.")
@click.option("--random-games", default=120, help="Random games, each played five times.")
@click.option("--record", type=Path, help="Save the random games and their plays, for the tests.")
def main(peers: Path, episodes: int, random_games: int, record: Path | None) -> None:
    print(f"{'game':48} episodes  decisions  reference failed  differences")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EVALLIB_CACHE"] = cache
        agreed = [
            compare(name, [scenes], ask_reference(peers, [scenes], episodes=episodes))
            for name, scenes in public_games(peers)
            if episodes
        ]
        games = [random_game(seed) for seed in range(random_games)]
        recordings = ask_reference(peers, games, episodes=5, decisions=60)
        agreed.append(compare(f"{random_games} random games", games, recordings))
        damaged = [damaged_game(seed) for seed in range(random_games)]
        plays = ask_reference(peers, damaged, episodes=5, decisions=60)
        agreed.append(compare(f"{random_games} damaged games", damaged, plays))
    if record:
        content = {"format": 1, "games": games, "recordings": recordings}
        files.write_file(record, gzip.compress(json.dumps(content).encode(), mtime=0))
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
