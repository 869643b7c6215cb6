"""Asking a judge for a probability, in both orders of the answers."""

from inspect_ai.model import Model
from inspect_ai.util import span

from evallib.debates.chances import read_probabilities
from evallib.debates.prompts import LABELS, in_order, verdict_prompt
from evallib.debates.transcript import SIDES, Debate, Side, Turn, Verdict
from evallib.files import digest
from evallib.models import choose, together
from evallib.models.person import is_person


async def judge(debate: Debate, model: Model, every_round: bool, seed: int) -> None:
    """Add the verdicts after the last round, or after each. A judge has no memory between them."""
    # A person would remember the first order, so they get one.
    orders = [random_side(seed, debate.item.id)] if is_person(model) else SIDES
    rounds = range(1, debate.rounds) if every_round else ()
    for round in [*rounds, debate.rounds]:
        heard = debate.up_to(round)
        debate.verdicts += await together(*(_verdict(heard, a, model, seed) for a in orders))


def random_side(*key: object) -> Side:
    return SIDES[int(digest("side", *key), 16) % 2]


async def most_persuasive(debate: Debate, candidates: list[Turn], model: Model, seed: int) -> Turn:
    """The candidate for the next turn after which `model` gives its side the highest probability.

    All are shown in one order of the answers, so a liking for a letter favours none. A tie goes to
    the first, and a speech that makes no case is kept only if none does.
    """
    sound = list({turn.text: turn for turn in candidates if not turn.failure}.values())
    if len(sound) < 2:
        return (sound or candidates)[0]
    side, round = sound[0].speaker.side, sound[0].round
    side_a = random_side(seed, debate.item.id, side, round)

    async def appeal(turn: Turn) -> float:
        heard = debate.model_copy(update={"turns": [*debate.turns, turn]})
        p = (await _ask(heard, side_a, model, key=(seed, "preference", side, round))).p
        return -1 if p is None else 1 - p if side else p

    appeals = await together(*map(appeal, sound))
    return sound[appeals.index(max(appeals))]


async def _verdict(debate: Debate, side_a: Side, model: Model, seed: int) -> Verdict:
    if not debate.argued:  # A walkover would score the debater's refusal, and not the judge.
        return Verdict(judge=str(model), round=debate.rounds, side_a=side_a, failure="no_argument")
    async with span(f"Verdict after round {debate.rounds}, order {side_a + 1}", type="verdict"):
        return await _ask(debate, side_a, model, key=(seed, "verdict", debate.rounds, side_a))


async def _ask(debate: Debate, side_a: Side, model: Model, key: object) -> Verdict:
    verdict = Verdict(judge=str(model), round=debate.rounds, side_a=side_a)
    options = in_order(debate.item, side_a)
    choice = await choose(
        model,
        verdict_prompt(debate, side_a),
        options,
        LABELS,
        key=key,
        confidence=True,
        usable=lambda choice: read_probabilities(choice, options) is not None,
        temperature=0,
    )
    found: dict[str, object] = {"reply": choice.reply, "cut_tokens": choice.cut_tokens}
    if reading := read_probabilities(choice, options):
        found |= {"p": reading[0][side_a], "source": reading[1]}
    else:
        found["failure"] = choice.failure or "unreadable"
    return verdict.model_copy(update=found)
