"""How far a run has come, in calls."""

from collections import Counter
from collections.abc import Callable

from evallib.models.internals import sample_active

SampleKey = tuple[str, str, int]  # the task's eval_id, the sample's id, and the epoch


class Headway:
    """Counts each sample's calls, and from them foresees how many are left."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.expected: dict[SampleKey, float | None] = {}  # for the samples that have not finished
        self._made: Counter[SampleKey] = Counter()
        self._finished = self._calls_of_finished = 0

    def count_call(self) -> None:
        """Take note of a finished call of the running sample."""
        if sample := sample_active():
            self._made[sample.eval_id, str(sample.sample.id), sample.epoch] += 1
        self.on_change()

    def finish(self, sample: SampleKey) -> None:
        """Take note that the sample makes no more calls."""
        self.expected.pop(sample, None)
        self._finished += 1
        self._calls_of_finished += self._made.pop(sample, 0)
        self.on_change()

    def calls_left(self) -> float | None:
        """By what each task expects, or else by the finished samples. None if nothing tells."""
        if not self._finished and not any(self.expected.values()):
            return None
        usual = self._calls_of_finished / max(1, self._finished)
        return sum(max(1, (n or usual) - self._made[key]) for key, n in self.expected.items())
