"""The two things that a call can ask for: one of some labels, or text."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    Logprob,
    Logprobs,
    ModelOutput,
    ModelUsage,
    StopReason,
    TopLogprob,
)
from numpy.typing import NDArray
from torch import Tensor

from evallib.errors import InputError
from evallib.models.local.network import Sequence, Tokens
from evallib.models.local.prompts import Encoded, Prompter, ending_of_thought
from evallib.models.reasoning import has_marks, split_reasoning

ANSWER_PREFILL = "Answer:"
DEFAULT_MAX_TOKENS = 1024
DEFAULT_REASONING_TOKENS = 1024
MARK_TOKENS = 64  # room for the marks that end a thought


class Job(ABC):
    """One call. Its random numbers come from its own seed and prompt, never from its batch."""

    def __init__(self, prompt: Encoded, sequence: Sequence, config: GenerateConfig) -> None:
        self.prompt, self.sequence, self.config = prompt, sequence, config
        self.cached = 0
        self.temperature = 1.0 if config.temperature is None else config.temperature
        if self.temperature < 0:
            raise InputError(f"The temperature must be 0 or more, not {self.temperature}.")
        seed = None if config.seed is None else [config.seed % 2**64, *prompt.tokens]
        self.random = np.random.default_rng(seed)

    @abstractmethod
    def take(self, logits: Tensor) -> ModelOutput | None:
        """Use the logits of one forward pass. Gives the output, or None if it needs another."""

    def _weights(self, logits: NDArray[Any]) -> NDArray[Any]:
        """Numbers proportional to the probabilities at the call's temperature."""
        if not np.isfinite(top := logits.max()):
            raise InputError("The model's scores are not numbers. Try the model arg dtype=float32.")
        weights = np.exp((logits - top) / self.temperature) if self.temperature else logits == top
        return np.asarray(weights, dtype=np.float32)

    def _draw(self, weights: NDArray[Any]) -> int:
        """Sample by a race of exponentials, which rounding in the weights almost never alters."""
        if self.temperature:  # In float32, some draws are 0 and would let any token win.
            weights = weights / self.random.standard_exponential(len(weights), np.float64)
        return int(weights.argmax())

    def _output(self, text: str, reason: StopReason, written: int, **facts: object) -> ModelOutput:
        output = ModelOutput.from_content("local", text, reason)
        output.metadata = {"cut_tokens": self.prompt.cut, **facts}
        output.usage = ModelUsage(
            input_tokens=len(self.prompt.tokens) - self.cached,
            input_tokens_cache_read=self.cached,
            output_tokens=written,
            total_tokens=len(self.prompt.tokens) + written,
        )
        return output


class Choosing(Job):
    """Scores every label in one pass: labels of several tokens are branches of the sequence."""

    def __init__(
        self, prompter: Prompter, messages: list[ChatMessage], config: GenerateConfig, labels: Any
    ) -> None:
        texts = isinstance(labels, list | tuple) and all(isinstance(x, str) and x for x in labels)
        if not (texts and 0 < len(labels) == len(set(labels))):
            raise InputError(f"labels must be a list of different, non-empty strings: {labels!r}")
        prefill = ANSWER_PREFILL
        if messages and messages[-1].role == "assistant":
            messages, prefill = messages[:-1], messages[-1].text.rstrip(" ")
        messages = [*messages, ChatMessageAssistant(content=prefill)]
        room = 1 + max(len(label.encode()) for label in labels)
        prompt = prompter.prompt(messages, room, think=False, first_label=labels[0])
        self.labels: list[str] = list(labels)
        self.spellings = [prompter.spellings(prompt, label) for label in labels]
        paths = set().union(*self.spellings)
        branches = sorted({path[:end] for path in paths for end in range(1, len(path))})
        sequence = Sequence(prompt.tokens, len(prompt.tokens) + len(branches), branches)
        super().__init__(prompt, sequence, config)

    def take(self, logits: Tensor) -> ModelOutput:
        rows = logits.double().softmax(-1).numpy()
        after = dict(zip([(), *self.sequence.branches], rows, strict=True))
        # "1" must not also collect the probability of "10", so longer spellings take theirs first.
        own: dict[Tokens, float] = {}
        for path in sorted(set().union(*self.spellings), key=len, reverse=True):
            reached = np.prod([after[path[:i]][token] for i, token in enumerate(path)])
            own[path] = reached - sum(p for other, p in own.items() if other[: len(path)] == path)
        masses = np.array([sum(own[path] for path in paths) for paths in self.spellings])
        masses = masses.clip(min=1e-300)
        return self._output(
            self.labels[self._draw(self._weights(np.log(masses)))],
            "stop",
            written=1,
            probabilities=(masses / masses.sum()).tolist(),
            label_mass=float(masses.sum()),
        )


class Writing(Job):
    """Adds one token with each pass.

    `max_tokens` counts the reply alone. Reasoning that outlasts `reasoning_tokens` is closed for
    the model, which then replies.
    """

    def __init__(
        self, prompter: Prompter, messages: list[ChatMessage], config: GenerateConfig
    ) -> None:
        self.prompter = prompter
        self.max_tokens = DEFAULT_MAX_TOKENS if config.max_tokens is None else config.max_tokens
        if self.max_tokens < 1:
            raise InputError(f"max_tokens must be 1 or more, not {self.max_tokens}.")
        continuing = bool(messages) and messages[-1].role == "assistant"
        think = not continuing and config.reasoning_effort != "none"
        prompt = prompter.prompt(messages, min(self.max_tokens, prompter.context // 4), think=think)
        # Some tokenizers drop the space before a first word, so a continuation is read in context.
        self.lead = prompt.tokens[-4:] if continuing else []
        self.stops = [stop for stop in config.stop_seqs or [] if stop]
        self.written: list[int] = []
        self.logprobs: list[Logprob] = []
        self.reply_start = 0
        capacity = len(prompt.tokens) + self.max_tokens
        self.thought_limit: int | None = None
        if prompter.may_think:
            wanted = config.reasoning_tokens
            wanted = DEFAULT_REASONING_TOKENS if wanted is None else wanted
            spare = prompter.context - capacity - MARK_TOKENS
            self.thought_limit = max(0, min(wanted if think else 0, spare))
            capacity += self.thought_limit + MARK_TOKENS
        capacity = min(capacity, prompter.context)
        super().__init__(prompt, Sequence(list(prompt.tokens), capacity), config)

    def take(self, logits: Tensor) -> ModelOutput | None:
        token = self._draw(self._likeliest(self._weights(logits[0].numpy())))
        if self.config.logprobs:
            self._note_logprobs(logits[0].log_softmax(-1), token)
        tokens = self._within_thought(token) if self.prompter.may_think else [token]
        self.written += tokens
        self.sequence.tokens += tokens
        if tokens == [token] and token in self.prompter.ends:
            return self._finish(*self._parted(self.written[:-1]), "stop")
        if self.stops:
            thought, text = self._parted(self.written)
            if found := [text.index(stop) for stop in self.stops if stop in text]:
                return self._finish(thought, text[: min(found)], "stop")
        if len(self.written) - self.reply_start >= self.max_tokens:
            return self._finish(*self._parted(self.written), "max_tokens")
        if len(self.sequence.tokens) >= self.sequence.capacity:
            return self._finish(*self._parted(self.written), "model_length")
        return None

    def _within_thought(self, token: int) -> list[int]:
        """The token or, once, in its place the end of a thought that can go no further."""
        if not (ending := ending_of_thought(self._marked(self.written))):
            return [token]
        tokens = [token]
        limit = self.thought_limit
        if limit is not None and (len(self.written) >= limit or token in self.prompter.ends):
            room = self.sequence.capacity - len(self.sequence.tokens)
            tokens, self.thought_limit = self.prompter.encode(ending)[:room], None
        self.reply_start = len(self.written) + len(tokens)
        return tokens

    def _likeliest(self, weights: NDArray[Any]) -> NDArray[Any]:
        """The weights, with 0 for the tokens outside `top_k` and `top_p`."""
        top_k, top_p = self.config.top_k or 0, self.config.top_p
        if top_k <= 0 and top_p in (None, 1):
            return weights
        ranked = np.sort(weights)[::-1][: top_k if top_k > 0 else None]
        totals = ranked.cumsum(dtype=np.float64)
        last = totals.searchsorted(totals[-1] * (1 if top_p is None else min(top_p, 1)))
        return np.where(weights >= ranked[last], weights, 0)

    def _note_logprobs(self, scores: Tensor, token: int) -> None:
        def entry(index: int) -> dict[str, Any]:
            return {
                "token": self.prompter.tokenizer.decode([index]),
                "logprob": float(scores[index]),
            }

        best = scores.topk(self.config.top_logprobs or 0).indices.tolist()
        top = [TopLogprob(**entry(index)) for index in best]
        self.logprobs.append(Logprob(**entry(token), top_logprobs=top))

    def _marked(self, tokens: list[int]) -> str:
        return self.prompt.opened + self.prompter.decode(tokens, marks=True)

    def _parted(self, tokens: list[int]) -> tuple[str, str]:
        """The reasoning and the reply. Control tokens may be all that tells them apart."""
        if self.prompter.may_think and has_marks(marked := self._marked(tokens)):
            thought, text = map(self.prompter.without_controls, split_reasoning(marked))
            return thought, text
        lead = len(self.prompter.decode(self.lead))
        return "", self.prompter.decode(self.lead + tokens)[lead:]

    def _finish(self, thought: str, text: str, reason: StopReason) -> ModelOutput:
        output = self._output(text, reason, len(self.written))
        if thought:
            output.message.content = [ContentReasoning(reasoning=thought), ContentText(text=text)]
        if self.config.logprobs:
            output.choices[0].logprobs = Logprobs(content=self.logprobs)
        return output
