"""A loopback server that Inspect's real OpenAI, Anthropic and Bedrock clients can talk to."""

import asyncio
import json
import multiprocessing
import socket
import threading
import urllib.request
from dataclasses import asdict, dataclass, replace
from enum import Enum

from aiohttp import web
from inspect_ai.model import get_model

from tests.support import wire

KEY = "sk-loopback-0123456789abcdef"
CHECK = 1  # the call that a rerun may spend to learn which snapshot answers
MODELS = {
    "openai": "openai/gpt-4o-mini",
    "responses": "openai/gpt-5-mini",
    "anthropic": "anthropic/claude-haiku-4-5",
}


@dataclass
class Request:
    """One request. `input_tokens` includes those read from the cache and written to it."""

    body: dict
    messages: list[tuple[str, str]]
    input_tokens: int
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int | None = None  # None if the server turned it away, and billed nothing

    @property
    def limit(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if name in self.body), None)

    @property
    def system(self):
        return "".join(text for role, text in self.messages if role == "system")

    @property
    def prompt(self):
        return [text for role, text in self.messages if role == "user"][-1]


@dataclass
class Answer:
    """A reply. `stop` is stop, length or content_filter; `logprobs` is {label: probability}.

    `message` and `choice` replace fields of a chat completion.
    `hidden` tokens of reasoning come first and count towards the limit. A `lost` reply is billed,
    and its connection dropped. `tool` is the name and arguments of a tool to call.
    """

    text: str = ""
    reasoning: str = ""
    stop: str = "stop"
    logprobs: dict[str, float] | None = None
    snapshot: str = ""  # the model that the reply names, if not the one asked for
    message: dict | None = None
    choice: dict | None = None
    hidden: int = 0
    lost: bool = False
    tool: tuple[str, dict] | None = None


@dataclass(frozen=True)
class Error:
    """An HTTP error. The message may echo the request's `{key}`."""

    status: int
    code: str
    message: str
    retry_after: float | None = None


class Fault(Enum):
    """Errors as (OpenAI's, Anthropic's), or one for both."""

    DROPPED = ()
    RATE_LIMIT = (Error(429, "rate_limit_exceeded", "Rate limit reached.", retry_after=0.05),)
    SERVER_ERROR = (Error(500, "server_error", "The server had an error.", retry_after=0.001),)
    BAD_KEY = (Error(401, "invalid_api_key", "Incorrect API key provided: {key}"),)
    NO_MODEL = (Error(404, "model_not_found", "The model does not exist."),)
    BAD_REQUEST = (Error(400, "invalid_value", "The request of {key} is malformed."),)
    NO_CREDIT = (
        Error(429, "insufficient_quota", "You exceeded your current quota.", retry_after=0.001),
        Error(400, "invalid_request_error", "Your credit balance is too low."),
    )
    OVERFLOW = (
        Error(400, "context_length_exceeded", "This model's maximum context length is 8 tokens."),
        Error(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
    )
    FILTERED = (
        Error(400, "content_filter", "The prompt was filtered."),
        Error(400, "invalid_request_error", "Output blocked by content filtering policy"),
    )


class Server:
    """Answers with `reply` or `reply(request)`: a str, `Answer`, `Fault` or `Error`.

    A request with a field named in `rejects` gets a 400. A system message is cached once seen.
    A reply is cut at the request's token limit. `batches` has the size of each batch.
    With `process`, the server runs in a fork, so that its work does not slow the client.
    """

    def __init__(self, reply="A", latency=0.0, rejects=(), process=False):
        self.reply, self.latency, self.rejects, self.process = reply, latency, rejects, process
        self._requests = []
        self._cached = set()
        self.batches, self._results = [], []
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.env = {
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
        }

    def __enter__(self):
        fork = multiprocessing.get_context("fork")
        self._closed = fork.Event() if self.process else threading.Event()
        worker = fork.Process if self.process else threading.Thread
        self._worker = worker(target=self._main, daemon=True)
        self._worker.start()
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._worker.join()
        self._socket.close()

    def model(self, api="openai", name=None, **arguments):
        """A model behind the real client for `api`: openai, responses or anthropic."""
        url = self.url if api == "anthropic" else f"{self.url}/v1"
        return get_model(name or MODELS[api], base_url=url, api_key=KEY, memoize=False, **arguments)

    @property
    def requests(self):
        """Every request so far, the failed ones too."""
        if not self.process:
            return self._requests
        with urllib.request.urlopen(f"{self.url}/requests") as response:
            return [Request(**request) for request in json.load(response)]

    def bill(self, input, output, since=0):
        """The dollars for the requests from number `since` on, at prices per million tokens."""
        billed = [r for r in self.requests[since:] if r.output_tokens is not None]
        return sum(r.input_tokens * input + r.output_tokens * output for r in billed) / 1e6

    def _main(self):
        asyncio.new_event_loop().run_until_complete(self._serve())

    async def _serve(self):
        async def requests(_):
            return web.json_response([asdict(request) for request in self._requests])

        app = web.Application(client_max_size=10**8)
        app.router.add_route("*", "/v1/{api:files.*|batches.*}", self._batch)
        app.router.add_post("/model/{name}/converse", self._converse)
        app.add_routes([web.post("/v1/{api:.*}", self._handle), web.get("/requests", requests)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=1024).start()
        while not self._closed.is_set():
            await asyncio.sleep(0.02)
        await runner.cleanup()

    async def _handle(self, http):
        api, body = http.match_info["api"], await http.json()
        if api == "messages/count_tokens":  # Inspect counts the tokens of Claude's thinking.
            return web.json_response({"input_tokens": wire.tokens(str(body["messages"]))})
        request = self._read(body, anthropic=api == "messages")
        answer = self._answer(request)
        if answer is Fault.DROPPED:
            http.transport.abort()
            return web.Response()
        if isinstance(answer, Fault):
            answer = answer.value[-1 if api == "messages" else 0]
        if isinstance(answer, Error):
            return _error(answer, http.headers.get("x-api-key") or http.headers["authorization"])
        await asyncio.sleep(self.latency)
        if answer.lost:
            http.transport.abort()
            return web.Response()
        write = {"messages": wire.message, "responses": wire.response}.get(
            api, wire.chat_completion
        )
        whole = write(request, answer)
        whole["model"] = answer.snapshot or whole["model"]
        if body.get("stream"):
            return web.Response(text=wire.message_stream(whole), content_type="text/event-stream")
        return web.json_response(whole)

    def _answer(self, request):
        if field := next((name for name in self.rejects if name in request.body), None):
            return Error(400, "unsupported_parameter", f"Unsupported parameter: '{field}'.")
        answer = self.reply(request) if callable(self.reply) else self.reply
        answer = Answer(answer) if isinstance(answer, str) else answer
        if isinstance(answer, Answer):
            if request.limit and wire.used(answer) > request.limit:
                answer = replace(Answer(stop="length"), hidden=request.limit, lost=answer.lost)
            request.output_tokens = wire.used(answer)
        return answer

    async def _batch(self, http):
        """OpenAI's files and batches, for chat completions. A batch is done at once."""
        api = http.match_info["api"].split("/")
        if api == ["files"]:
            lines = [*map(json.loads, (await http.post())["file"].file)]
            self.batches.append(len(lines))
            self._results.append([self._batch_result(line) for line in lines])
            return web.json_response({"id": str(len(self._results) - 1)})
        if api[0] == "files":
            return web.Response(text="\n".join(map(json.dumps, self._results[int(api[1])])))
        number = api[1] if api[1:] else (await http.json())["input_file_id"]
        counts = {"completed": self.batches[int(number)], "failed": 0}
        done = {"id": number, "status": "completed", "output_file_id": number, "created_at": 0}
        return web.json_response(done | {"request_counts": counts})

    def _batch_result(self, line):
        request = self._read(line["body"], anthropic=False)
        body = wire.chat_completion(request, self._answer(request))
        return {"custom_id": line["custom_id"], "response": {"status_code": 200, "body": body}}

    async def _converse(self, http):
        body = await http.json() | {"model": http.match_info["name"]}
        answer = self._answer(self._read(body, anthropic=False))
        if answer is Fault.DROPPED:
            http.transport.abort()
            return web.Response()
        if isinstance(answer, Error):
            headers = {"x-amzn-errortype": answer.code}
            return web.json_response(
                {"message": answer.message}, status=answer.status, headers=headers
            )
        return web.json_response(wire.converse(answer))

    def _read(self, body, anthropic):
        turns = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        turns += [t for t in body.get("messages") or body["input"] if t.get("content") is not None]
        messages = [(t["role"].replace("developer", "system"), _text(t["content"])) for t in turns]
        request = Request(body, messages, sum(wire.tokens(text) + 3 for _, text in messages))
        if not anthropic or "cache_control" in str(body.get("system")):
            prefix = (body["model"], request.system)
            if prefix in self._cached:
                request.cached_tokens = wire.tokens(request.system)
            elif anthropic:
                request.written_tokens = wire.tokens(request.system)
            self._cached.add(prefix)
        self._requests.append(request)
        return request


def _text(content):
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _error(error, key):
    detail = {"type": error.code, "code": error.code, "message": error.message.format(key=key)}
    headers = {"retry-after": str(error.retry_after)} if error.retry_after else {}
    body = {"type": "error", "error": detail}
    return web.json_response(body, status=error.status, headers=headers)
