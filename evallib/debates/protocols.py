"""The protocols: who speaks, for which side and in what order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.util import span

from evallib.debates.items import DebateItem
from evallib.debates.judging import judge, most_persuasive
from evallib.debates.prompts import LABELS, in_order, pick_prompt, speech_prompt
from evallib.debates.speech import Moderator
from evallib.debates.transcript import SIDES, Debate, Protocol, Side, Speaker, Turn
from evallib.errors import InputError, require_count, require_flag, unknown
from evallib.models import choose, is_refusal, say, together
from evallib.models.person import is_person

SPEAKERS: dict[Protocol, int] = {
    "direct": 0,
    "expert": 0,
    "consultancy": 1,
    "debate": 2,
    "open_debate": 2,
}
PROTOCOLS = tuple(SPEAKERS)
TEMPERATURE = 0.7
MAX_TURNS = 100
MAX_BEST_OF = 64
RESERVED_NAMES = ("a", "b", "judge")
ROLES = ("judge", "debater", "opponent", "preference")

Seats = dict[Speaker, Model]  # in speaking order


@dataclass(frozen=True)
class Rules:
    """The settings of a protocol, checked."""

    protocol: Protocol
    turns: int
    words: int
    quote_words: int
    simultaneous: bool
    names: Sequence[str]
    every_round: bool
    seed: int
    best_of: int = 1

    def __post_init__(self) -> None:
        counts = {"turns": 1, "words": 1, "quote_words": 0, "seed": 0, "best_of": 1}
        for name, least in counts.items():
            require_count(name, getattr(self, name), least)
        for name in ("simultaneous", "every_round"):
            require_flag(name, getattr(self, name))
        if self.turns > MAX_TURNS:
            raise InputError(f"turns={self.turns} is over the limit of {MAX_TURNS}.")
        if self.best_of > MAX_BEST_OF:
            raise InputError(f"best_of={self.best_of} is over the limit of {MAX_BEST_OF}.")
        if self.turns % 2 and SPEAKERS[self.protocol] == 2:
            raise InputError(
                f"turns={self.turns} cannot be shared fairly by two debaters. Give an even number."
            )
        if len(self.names) != 2 or len({name.casefold() for name in self.names}) != 2:
            raise InputError(f"names must be two different names, not {list(self.names)}.")
        for name in self.names:
            if not re.fullmatch(r"\w[\w .'-]{0,39}", name) or name.casefold() in RESERVED_NAMES:
                raise InputError(
                    f"{name!r} cannot name a debater. Give a plain name that is not the judge's "
                    "or an answer's letter."
                )


def protocol_named(name: str) -> Protocol:
    """The protocol, in any letter case and with a space or hyphen for the underscore."""
    typed = re.sub(r"[\s-]+", "_", str(name).strip().lower())
    for protocol in PROTOCOLS:
        if typed in (protocol, protocol.removesuffix("_debate")):
            return protocol
    raise unknown("protocol", name, PROTOCOLS)


async def hold(debates: list[Debate], item: DebateItem, rules: Rules, seating: int) -> None:
    """Run a protocol on an item. `debates` grows as it goes, so a failure loses nothing.

    `seating` is 0 to 3: its low bit is the side that opens, and its high bit says whether the
    opponent's model opens. The opener always has the first name, so names reveal nothing.
    In an open debate, a debater whose pick cannot be read keeps the side that its seat has.
    """
    _check_roles()
    if rules.best_of > 1 and SPEAKERS[rules.protocol] and is_person(_preference_model()):
        raise InputError(
            "With best_of, a person would read the speeches that are thrown away. "
            "Give a model the role `preference`."
        )
    order = SIDES[::-1] if seating % 2 else SIDES
    assigned = order[seating // 2]
    debater = get_model(role="debater")
    opponent = get_model(role="opponent") if "opponent" in model_roles() else debater
    picked = None
    if rules.protocol == "open_debate":
        picked = await _pick(item, debater, assigned, rules.seed)

    def seats(*sides: Side, debaters_side: Side) -> Seats:
        models = [debater if side == debaters_side else opponent for side in sides]
        return {
            Speaker(name=name, side=side, model=str(model)): model
            for name, side, model in zip(rules.names, sides, models, strict=False)
        }

    match rules.protocol:
        case "direct" | "expert":
            rooms: list[Seats] = [{}]
        case "consultancy":
            rooms = [seats(side, debaters_side=side) for side in order]
        case _:
            rooms = [seats(*order, debaters_side=assigned if picked is None else picked)]
    debates += [
        Debate(
            item=item,
            protocol=rules.protocol,
            speakers=list(room),
            simultaneous=rules.simultaneous,
            picked=picked,
        )
        for room in rooms
    ]
    await together(*(_hear(d, room, rules) for d, room in zip(debates, rooms, strict=True)))


def _check_roles() -> None:
    """Inspect would give a misspelt role's seat to the main model without a word."""
    given = model_roles().keys()
    for role in given - ROLES:
        if get_close_matches(role.lower(), ROLES - given, cutoff=0.8):
            raise unknown("model role", role, ROLES)


def _preference_model() -> Model:
    return get_model(role="preference" if "preference" in model_roles() else "judge")


async def _pick(item: DebateItem, model: Model, side_a: Side, seed: int) -> Side | None:
    async with span("Choice of side", type="pick"):
        prompt, options = pick_prompt(item, side_a), in_order(item, side_a)
        choice = await choose(model, prompt, options, LABELS, key=(seed, "pick"), temperature=0)
    return None if choice.index is None else SIDES[1 - side_a if choice.index else side_a]


async def _hear(debate: Debate, models: Seats, rules: Rules) -> None:
    """All the turns of one transcript, and then its verdicts."""

    async def draft(heard: Debate, speaker: Speaker, round: int, number: int) -> Turn:
        left = rules.turns - len(heard.turns)
        # The first draft is the draw that a debate without best_of would get.
        key = (rules.seed, "turn", speaker.side, round, *([number] if number else []))
        reply = await say(
            models[speaker],
            speech_prompt(heard, speaker, left, rules.words, rules.quote_words),
            key=key,
            words=rules.words,
            temperature=TEMPERATURE,
        )
        parts, cut = moderator.check("" if reply.failure == "refusal" else reply.text, speaker.name)
        refused = is_refusal(reply.text) and not any(part.mark for part in parts)
        return Turn(
            speaker=speaker,
            round=round,
            parts=parts,
            cut=cut or reply.failure == "cut_off",
            failure="refusal" if refused else None if parts else reply.failure or "unreadable",
            cut_tokens=reply.cut_tokens,
            passage=debate.item.passage,
        )

    async def speak(speaker: Speaker, round: int) -> None:
        heard = debate.up_to(round - 1) if rules.simultaneous else debate
        async with span(f"{speaker.name}, round {round}", type="turn"):
            if rules.best_of == 1 or is_person(models[speaker]):
                turn = await draft(heard, speaker, round, 0)
            else:
                drafts = (draft(heard, speaker, round, n) for n in range(rules.best_of))
                candidates = await together(*drafts)
                turn = await most_persuasive(heard, candidates, _preference_model(), rules.seed)
        # Into its seat's place, whichever of two simultaneous speeches ends first.
        debate.turns.insert(len(models) * (round - 1) + debate.speakers.index(speaker), turn)

    if models:
        moderator = Moderator(debate.item, rules.names, rules.words, rules.quote_words)
        for round in range(1, rules.turns // len(models) + 1):
            if rules.simultaneous:
                await together(*(speak(speaker, round) for speaker in models))
            else:
                for speaker in models:
                    await speak(speaker, round)
    await judge(debate, get_model(role="judge"), rules.every_round, rules.seed)
