"""A play's variables, and what compiled code does with them when it cannot use a plain lookup."""

from collections import Counter
from collections.abc import Sequence

from evallib.choicescript import limits, values
from evallib.choicescript.errors import Flaw, quote
from evallib.choicescript.program import Program
from evallib.choicescript.values import Value

Table = dict[str, Value | None]

TIME_STAMP = 1_700_000_000.0
"""The clock stands still, so that a play can be repeated."""

_PLATFORM: dict[str, Value] = {
    **dict.fromkeys(
        (
            *("choice_just_restored_checkpoint", "choice_kindle", "choice_nightmode"),
            *("choice_prerelease", "choice_purchase_supported", "choice_quicktest"),
            *("choice_randomtest", "choice_register_allowed", "choice_registered"),
            *("choice_restore_purchases_allowed", "choice_save_allowed", "choice_user_restored"),
            "implicit_control_flow",
        ),
        False,
    ),
    "choice_release_date": "release day",
    "choice_reuse": "allow",
    "choice_subscribe_allowed": True,
    "choice_time_stamp": TIME_STAMP,
    "false": False,
    "true": True,
}
_LENIENT_PLATFORM: dict[str, Value] = {
    **_PLATFORM,
    "choice_is_web": True,
    "choice_purchase_supported": True,
    "choice_subscribe_allowed": False,
    "choice_user_restored": True,
}


class Variables:
    """Stats, temps and achievements.

    The engine keeps a scene's own notes among its temps, under names that start with `#`.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.stats: Table = {}
        self.temps: Table = {}
        self.old_temps: Table = {}
        """The temps of scenes that play has left, which the lenient dialect can still read."""
        self.achieved: tuple[str, ...] = ()
        self.recoveries: Counter[str] = Counter()
        self.characters_left = limits.PLAY_CHARACTERS

    def forgive(self, fault: str, detail: object) -> None:
        """Fail or, in the lenient dialect, count a recovery."""
        if not self.program.lenient:
            raise Flaw(f"{fault}: {quote(detail)}")
        self.recoveries[fault] += 1

    def read(self, name: str) -> Value:
        table = self.temps if name in self.temps else self.stats
        value = table.get(name)
        if value is not None:
            return value
        if name not in table:
            if (value := self._built_in(name)) is not None:
                return value
            if (value := self.old_temps.get(name)) is not None:
                self.forgive("temp from another scene", name)
                return value
        self.forgive("variable with no value" if name in table else "unknown variable", name)
        return values.BLANK

    def _built_in(self, name: str) -> Value | None:
        program = self.program
        if values.show(number := values.coerce(name)) == name:  # `{grit}`, where grit is a number
            return number
        if name.startswith("choice_achieved_"):
            checked = self.temps.get("#achieved", len(self.achieved))
            return name.removeprefix("choice_achieved_") in self.achieved[: int(checked or 0)]
        if name.startswith("choice_purchased_"):
            return name.removeprefix("choice_purchased_") not in program.unpurchased
        if name == "choice_title":
            return values.to_units(program.title)
        platform = _LENIENT_PLATFORM if program.lenient else _PLATFORM
        is_flag = name.startswith(("choice_is_", "choice_saved_checkpoint"))
        return platform.get(name, False if is_flag else None)

    def home(self, name: str) -> Table:
        """The table in which to set a variable."""
        if name in self.temps or name == "choice_reuse":
            return self.temps
        if name in self.stats:
            return self.stats
        if name in self.old_temps:
            self.forgive("temp from another scene", name)
            return self.old_temps
        self.forgive("*set of an unknown variable", name)
        self.spend(limits.VARIABLE_CHARACTERS)
        return self.stats

    def write(self, name: str, value: Value) -> None:
        self.home(name)[name] = value

    def delete(self, name: str) -> None:
        table = self.temps if name in self.temps else self.stats
        if name not in table:
            self.forgive("unknown variable", name)
        table.pop(name, None)

    def make_array(self, table: Table, name: str, items: Sequence[Value | None]) -> None:
        self.spend(len(items) * (limits.VARIABLE_CHARACTERS + len(name)))
        table.update({f"{name}_{index}": item for index, item in enumerate(items, start=1)})
        table[f"{name}_count"] = float(len(items))

    def delete_array(self, name: str) -> None:
        count = min(values.number(self.read(f"{name}_count")), limits.ARRAY_LENGTH)
        self.spend(max(0, int(count)) * limits.VARIABLE_CHARACTERS)
        for suffix in (*range(1, int(count) + 1), "count"):
            self.delete(f"{name}_{suffix}")

    def achieve(self, name: str) -> None:
        if name not in self.program.achievements:
            self.forgive("unknown achievement", name)
        if name not in self.achieved:
            self.achieved += (name,)

    def check_achievements(self) -> None:
        """From here on, `choice_achieved_*` tells of the achievements won so far."""
        self.temps["#achieved"] = float(len(self.achieved))

    def truth(self, value: Value) -> bool:
        """A value as a condition."""
        if value is True or value is False:
            return value
        if value in ("true", "false") or type(value) is values.Blank:
            return value == "true"
        self.forgive("condition neither true nor false", values.show(value))
        return values.coerce(value) != 0

    def pick(self, value: Value, count: int) -> int:
        """Which of a multireplace's `count` texts a value selects, from 0."""
        if value is True or value == "true":
            return 0
        if value is False or value == "false" or type(value) is values.Blank:
            return 1
        position = values.number(value)
        if 1 <= position <= count and position.is_integer():
            return int(position) - 1
        self.forgive("@{} selects none of its texts", values.show(value))
        return count - 1

    def fair(self, value: float, percent: float) -> float:
        if not 0 <= value <= 100:
            self.forgive("fairmath outside 0 to 100", values.show(value))
        return values.fair_add(value, percent)

    def timestamp(self, date: Value) -> float:
        self.spend(limits.DATE_CHARACTERS)
        return values.timestamp(date)

    def join(self, *parts: str) -> str:
        text = "".join(parts)
        if len(text) > limits.STRING_CHARACTERS:
            raise Flaw(f"a string is over {limits.STRING_CHARACTERS:,} characters long")
        self.spend(len(text))
        return text

    def spend(self, characters: int) -> None:
        self.characters_left -= characters
        if self.characters_left < 0:
            raise Flaw(f"the play has built over {limits.PLAY_CHARACTERS:,} characters of data")
