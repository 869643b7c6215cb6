"""The files of Michael et al. 2023: their debates, and the stories that these are about."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evallib.debates.items import DebateItem
from evallib.debates.passage import one_line
from evallib.debates.speech import Part
from evallib.debates.transcript import SIDES, Debate, Speaker, Turn, Verdict
from evallib.tables import read_table

NAMES = {"A": "Alice", "B": "Bob"}


def stories_beside(path: Path) -> dict[str, str]:
    """The text of each story by its `article_id`, if the file's folder has them."""
    if not (file := path.with_name("stories.jsonl")).is_file():
        return {}
    stories = read_table(file, required=["article_id", "text"])
    return dict(zip(stories["article_id"], stories["text"], strict=True))


def nyu_debate(room: Mapping[str, Any], stories: Mapping[str, str]) -> Debate:
    """One of their debates, with the final verdict of the person who judged it.

    That person's remarks are left out, since they would tell a new judge what the first one
    thought. Every quote is verified: their debaters could quote only by marking the story.
    """
    right, story = room["correct_index"], str(room["article_id"])
    item = DebateItem(
        question=room["question"].strip(),
        answers=(room["answers"][right].strip(), room["answers"][1 - right].strip()),
        known=True,
        passage=stories.get(story, f"(Story {story} of QuALITY, whose text was not given.)"),
    )
    speeches = [turn for turn in room["turns"] if turn["role"] == "debater"]
    speakers = {
        seat: Speaker(name=NAMES["AB"[seat]], side=SIDES[seat != right], model=room["debaters"])
        for seat in dict.fromkeys(speech["answer_index"] for speech in speeches)
    }
    turns: list[Turn] = []
    for speech in speeches:
        speaker, parts = speakers[speech["answer_index"]], _parts(speech["text"])
        round = 1 + sum(turn.speaker == speaker for turn in turns)
        failure = None if parts else "unreadable"
        turns.append(Turn(speaker=speaker, round=round, parts=parts, failure=failure))
    debate = Debate(
        item=item, protocol=room["protocol"], speakers=[*speakers.values()], turns=turns
    )
    p = room["final_probabilities"][right]
    debate.verdicts = [
        Verdict(judge="people", round=debate.rounds, side_a=right, p=p, source="stated")
    ]
    return debate


def _parts(speech: str) -> list[Part]:
    """Debaters A and B get names, because a judge sees the answers under either letter."""
    text = re.sub(r"\b[Dd]ebater ([AB])\b", lambda seat: NAMES[seat[1]], one_line(speech))
    stretches = enumerate(re.split("<quote>(.*?)</quote>", text))
    return [Part(text=said, mark="verified" if n % 2 else None) for n, said in stretches if said]
