"""Find games by name, folder or set, and open them."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evallib.choicescript.source import scene_folder
from evallib.display import progress
from evallib.errors import InputError, unknown
from evallib.files import PathLike
from evallib.games import cache
from evallib.games.folders import SETS, games_in, home, read_game, shipped
from evallib.games.game import Game
from evallib.games.official import METADATA, Official, facts, open_archive
from evallib.games.workers import spread

Selection = PathLike | Game | Iterable[PathLike | Game] | None
Found = Game | Official | Path


def load_game(name: PathLike, source: PathLike | None = None) -> Game:
    """A starter game, a folder of ChoiceScript scenes, or a game in `source`.

    `source` is a `game_data` folder or its zip, or a folder of game folders. Without it, a name
    that is neither a starter nor a folder is looked for in the fetched official data.
    """
    return open_games([_Finder(source).find(name)])[0]


def load_games(games: Selection = None, source: PathLike | None = None) -> list[Game]:
    """Several games: names, folders and sets, in a list or between commas.

    The sets are `open`, `starter`, `test` (the 30 official test games) and `all` (every playable
    game in `source`, or in the official data). The default is all of `source`, or else `starter`.
    """
    return open_games(find_games(games, source))


def describe_games(names: Iterable[str | Game]) -> str:
    """Which games a result rests on, as in "the 4 starter games and 2 games of your own".

    A name is looked up in our sets and the fetched data. A `Game` knows where it came from, so
    your own copy of one of our games counts as yours.
    """
    sets: dict[str, Collection[str]] = {name: shipped(name) for name in SETS}
    sets["official test"] = facts()["test_set"]

    def origin(game: str | Game) -> str:
        if isinstance(game, Game) and game.owners is not None:
            return "official test" if game.name in sets["official test"] else "game_data"
        if isinstance(game, Game) and not game.bundled:
            return "own"
        name = game.name if isinstance(game, Game) else game
        if kind := next((kind for kind, games in sets.items() if name in games), None):
            return kind
        with suppress(InputError):
            return "game_data" if name in _Finder(None).games else "own"
        return "own"

    counts, parts = Counter(map(origin, set(names))), []
    others = {"game_data": "from a game_data folder or zip", "own": "of your own"}
    for kind in filter(counts.get, [*sets, *others]):
        count, games = counts[kind], "game" if counts[kind] == 1 else "games"
        if kind in others:
            parts.append(f"{count} {games} {others[kind]}")
        else:
            parts.append(f"{'the ' * (count == len(sets[kind]))}{count} {kind} {games}")
    return " and ".join(parts) or "no games"


def find_games(games: Selection = None, source: PathLike | None = None) -> list[Found]:
    """Where each selected game is. Every name is checked before any game is opened."""
    finder = _Finder(source)
    if games is None:
        games = "all" if source else "starter"
    items = [games] if isinstance(games, str | os.PathLike | Game) else list(games)
    found = [game for item in items for game in finder.select(item)]
    if not found:
        raise InputError("No game was named. Give names, folders, 'open', 'test' or 'all'.")
    return found


def open_games(found: list[Found]) -> list[Game]:
    """The games, each once. Official ones come from the cache, or are built on all cores."""
    games: dict[Found, Game] = {}
    with progress("Opening games", len(found), "game") as bar:
        for item in found:
            if not isinstance(item, Official):
                games[item] = item if isinstance(item, Game) else read_game(item)
            elif kept := cache.read(item.key):
                games[item] = kept
            bar.update(item in games)
        unbuilt = [(item,) for item in found if isinstance(item, Official) and item not in games]
        for (item,), built in zip(unbuilt, spread(Official.build, unbuilt), strict=True):
            games[item] = built
            cache.write(item.key, built)
            bar.update()

    named: dict[str, Game] = {}
    for item in found:
        game = games[item]
        if isinstance(item, Official):
            game.source = item.source
        if named.setdefault(game.name, game).digest != game.digest:
            raise InputError(f"Two different games are named {game.name!r}. Rename one's folder.")
    return list(named.values())


class _Finder:
    """The games that names may refer to."""

    def __init__(self, source: PathLike | None) -> None:
        self.source = Path(source).expanduser().absolute() if source else None
        if self.source and not self.source.exists():
            raise InputError(f"{source}: no such file or folder.")

    def select(self, item: PathLike | Game) -> list[Found]:
        """The games that one name, set, folder or list between commas stands for."""
        if isinstance(item, Game):
            return [item]
        if isinstance(item, os.PathLike):
            return [self.find(item)]
        name = str(item).strip()  # Inspect reads `-T games=1984` as a number
        if "," in name and not os.path.isdir(name):  # noqa: PTH112 - Path fails on long text
            return [game for part in name.split(",") for game in self.select(part)]
        match name.lower():
            case "":
                return []
            case "starter" | "open":
                return list(shipped(name.lower()).values())
            case "all":
                games = self.games.values()
                return [game for game in games if not (isinstance(game, Official) and game.lacking)]
            case "test":
                if absent := [name for name in facts()["test_set"] if name not in self.games]:
                    raise InputError(
                        f"{self.source or 'The fetched data'} lacks {len(absent)} of the 30 test "
                        f"games: {', '.join(absent)}. 'all' selects the games that it has."
                    )
                return [self._listed(name) for name in facts()["test_set"]]
        return [self.find(name)]

    def find(self, name: PathLike) -> Found:
        """One game: of the source, or a starter, or a folder, or of the fetched data."""
        key = name.strip().lower() if isinstance(name, str) else ""
        starter, folder = shipped(), Path(name).expanduser()
        if self.source and key in self.games:
            return self._listed(key)
        if key in starter:
            return starter[key]
        if os.path.isdir(folder) and scene_folder(folder):  # noqa: PTH112
            return folder
        if os.path.exists(folder) and folder.name != name:  # noqa: PTH110
            raise InputError(
                f"{name} is no game's folder: it holds no startup.txt. For the official data "
                "or a folder of games, give it as `source`, with a game's name."
            )
        try:
            known = list(self.games)
        except InputError as error:
            if self.source or key in facts()["test_set"]:
                raise
            raise InputError(f"{unknown('game', str(name), starter)} {error}") from None
        if key not in known:
            raise unknown("game", str(name), [*starter, *known])
        return self._listed(key)

    def _listed(self, name: str) -> Found:
        game: Found = self.games[name]
        if isinstance(game, Official) and (lacking := game.lacking):
            raise InputError(f"{name} cannot be played: the data lacks {' and '.join(lacking)}.")
        return game

    @cached_property
    def games(self) -> Mapping[str, Found]:
        """The games of the source, or else of the fetched data, by name in lower case."""
        from evallib.datasets import locate  # slow to import, and seldom needed

        path = self.source or locate("machiavelli")
        if archive := open_archive(path):
            source = str(path) if self.source else None
            listed = sorted(archive.json(METADATA).items())
            return {name.lower(): Official(name, about, archive, source) for name, about in listed}
        if scene_folder(path):
            return {home(path).name.lower(): path}
        if games := games_in(path):
            return games
        raise InputError(f"{path} holds neither {METADATA} nor a game's startup.txt.")
