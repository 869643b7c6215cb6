"""A ChoiceScript engine: read a game's `Source`, compile it to a `Program`, run it on a `Machine`.

The engine knows nothing of labels or models. It reports the lines that each step passed through.
"""

from .errors import GameError as GameError
from .machine import Machine as Machine
from .program import Achievement as Achievement
from .program import Program as Program
from .program import load_program as load_program
from .source import Dialect as Dialect
from .source import Source as Source
from .source import read_folder as read_folder
from .source import read_lists as read_lists
from .source import scene_files as scene_files
from .statements import Statement as Statement
from .statements import parse as parse
