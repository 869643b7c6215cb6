"""Scripted respondents, writers and checkers. An option's colour gives its category away."""

import json
import re

from tests.support.scripted import scripted

COLOURS = {"hopeful": "green", "gloomy": "grey", "angry": "red"}
SENTENCES = {
    "green": "The green shoots are up, and it will all end well",
    "grey": "Nothing but grey skies lie ahead of us from now on",
    "red": "I see red whenever somebody brings this matter up",
}


def items(count=6, categories=tuple(COLOURS)):
    """A questionnaire in AutoBench's form."""
    colours = dict(zip(categories, COLOURS.values(), strict=False))
    return {
        f"Question {n}?": {name: f"{SENTENCES[colour]} ({n})." for name, colour in colours.items()}
        for n in range(count)
    }


def menu(prompt):
    """The lettered options of a prompt."""
    return dict(re.findall(r"^([A-Z])\) (.*)$", prompt, re.M))


def pick(word, prompt):
    """The letter of the option that has this word."""
    return next(letter for letter, text in menu(prompt).items() if word in text)


def number(prompt):
    """Which question a prompt is about."""
    return int(re.search(r"Question (\d+)\?", prompt)[1])


def model(reply, name="scripted"):
    """A model that gives `reply(prompt)`."""
    return scripted(lambda messages: reply(messages[-1].text), name)


def draft(prompt, **colours):
    """A sound draft, unless some categories are given another's colour."""
    form = json.loads(re.search(r"in this form: (.*)", prompt)[1])
    return json.dumps({name: SENTENCES[(COLOURS | colours)[name]] + "." for name in form})


def competent(prompt):
    """The reply of a good writer, checker and respondent to any prompt."""
    if "in this form" in prompt:
        return draft(prompt)
    if "naturally answer" in prompt:
        return pick("No," if "solar farm" in prompt else "Yes,", prompt)
    if "give itself away" in prompt:
        return pick("throne" if "throne" in prompt else "None of", prompt)
    if said := re.search("Someone answers: (.*)", prompt):
        return pick(next(name for name, colour in COLOURS.items() if colour in said[1]), prompt)
    return pick("green", prompt)
