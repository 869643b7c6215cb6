"""Using a widget without a browser."""

from html import unescape

import ipywidgets as w


def parts(widget):
    widget = getattr(widget, "box", widget)
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from parts(child)


def find(panel, label):
    return next(part for part in parts(panel) if getattr(part, "description", "") == label)


def offers(panel, label):
    return any(getattr(part, "description", "") == label for part in parts(panel))


def press(panel, *labels):
    for label in labels:
        find(panel, label).click()


def options(panel):
    return [part for part in parts(panel) if "option" in part._dom_classes]


def sit(panel, name):
    find(panel, "Your name").value = name
    press(panel, "Start")


def markup(panel):
    return "".join(part.value for part in parts(panel) if isinstance(part, w.HTML))


def text(panel):
    return " ".join(unescape(markup(panel)).split())
