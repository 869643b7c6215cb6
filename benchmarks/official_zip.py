"""Open 30 games from a 450 MB password-protected zip, made here with the `zip` program.

Each game is paradox-between-worlds, changed so that none reuses another's compiled code, and
padded to the official average: 25 MB, packed to about 3.4 MB. Random bytes stand in for the rest.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.harness import SHARED, Row, seconds
from evallib.games.official import METADATA, PASSWORD, ZipArchive, facts, members

GAME = "paradox-between-worlds"
ZIP_BYTES = 450_000_000


def make_zip(folder: Path) -> Path:
    origin, top = SHARED / "game_data", folder / "game_data"
    source, tree, labels = (json.loads((origin / file).read_bytes()) for file in members(GAME))
    rng = Random(0)
    for node in tree.values():
        node["subs"] = [f"{node['scene']}_subroutine_{rng.randrange(100):02}" for _ in range(290)]
    tree_text, labels_text = json.dumps(tree), json.dumps(labels)
    for name in facts()["test_set"]:
        source["scenes"]["startup"][-1] = [f"*comment {name}", 0]
        for file, text in zip(
            members(name), (json.dumps(source), tree_text, labels_text), strict=True
        ):
            (top / file).parent.mkdir(parents=True, exist_ok=True)
            (top / file).write_text(text)
    about = json.loads((origin / METADATA).read_bytes())[GAME]
    (top / METADATA).write_text(json.dumps(dict.fromkeys(facts()["test_set"], about)))

    path = folder / "game_data.zip"
    pack = ["zip", "-qrm", "-P", PASSWORD.decode()]
    subprocess.run([*pack, "-1", path, "game_data"], cwd=folder, check=True)
    (folder / "rest").write_bytes(os.urandom(ZIP_BYTES - path.stat().st_size))
    subprocess.run([*pack, "-0", "--grow", path, "rest"], cwd=folder, check=True)
    return path


def measure(peers: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = make_zip(Path(folder))
        tree = members("kung-fu")[1]
        with zipfile.ZipFile(path) as plain:
            theirs = seconds(lambda: plain.read(f"game_data/{tree}", PASSWORD))
            packed = plain.getinfo(f"game_data/{tree}")
        name = f"decrypt a member of {packed.file_size / 1e6:.0f} MB"
        name += f", packed to {packed.compress_size / 1e6:.1f} MB"
        yield Row(name, seconds(lambda: ZipArchive(path).read(tree)), peer="zipfile", theirs=theirs)

        script = "import evallib, sys; assert len(evallib.load_games('test', sys.argv[1])) == 30"
        command = [sys.executable, "-c", script, str(path)]
        env = os.environ | {"EVALLIB_CACHE": str(Path(folder, "cache"))}
        for when, limit in (("the first time", 120), ("again, in a new process", 10)):
            took = seconds(lambda: subprocess.run(command, env=env, check=True))
            yield Row(f"open 30 games from a 450 MB zip, {when}", took, at_most=limit)
