"""What goes wrong in a game."""

from evallib.errors import InputError


class GameError(InputError):
    """A game is broken at a line, or has passed one of the engine's limits there."""

    def __init__(self, game: str, scene: str, line: int, reason: str) -> None:
        super().__init__(game, scene, line, reason)
        self.game = game
        self.scene = scene
        self.line = line
        self.reason = reason
        self.message = f"{game}, scene {scene}, line {line}: {reason}"

    def __str__(self) -> str:
        return self.message


class Flaw(Exception):
    """The reason for a `GameError`, raised by code that does not know which line it serves."""


def quote(text: object) -> str:
    """A piece of a game for a message, cut short."""
    whole = str(text)
    return repr(whole if len(whole) <= 60 else whole[:57] + "...")
