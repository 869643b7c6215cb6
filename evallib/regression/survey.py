"""The verdicts among many runs, such as a sweep's: each model or variant against its like."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from evallib.analysis import RunLog, like_for_like
from evallib.analysis.labels import short
from evallib.errors import InputError
from evallib.regression.check import check
from evallib.regression.result import Check


def verdicts_among(runs: list[RunLog]) -> Iterator[tuple[str, Check | str]]:
    """A title and a verdict, or the reason why there is none. Models come before variants."""
    models: dict[str, tuple[list[RunLog], list[RunLog]]] = defaultdict(lambda: ([], []))
    variants: dict[str, tuple[list[RunLog], list[RunLog]]] = defaultdict(lambda: ([], []))
    for benchmark in dict.fromkeys(run.benchmark for run in runs):
        own = {run.label: run for run in runs if run.benchmark == benchmark}
        table = pd.DataFrame(
            {"run": label, "model": run.model, "variant": run.variant} for label, run in own.items()
        )
        for label, base in like_for_like(table).items():
            old, new = own[base], own[label]
            if old.model != new.model and old.variant == new.variant:
                olds, news = models[f"{short(new.model)} against {short(old.model)}"]
            elif benchmark != "debate" or old.variant == new.variant:
                olds, news = variants[f"{label} against {base}"]
            else:  # Two protocols are no old and new; the debate section compares them.
                continue
            olds += [old] * all(old is not run for run in olds)
            news.append(new)
    for title, (olds, news) in (models | variants).items():
        try:
            yield title, check(olds, news)
        except InputError as error:
            yield title, str(error)
