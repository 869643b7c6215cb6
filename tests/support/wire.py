"""Replies in the formats of OpenAI's two APIs, of Anthropic's and of Bedrock's."""

import json
import math
import re


def tokens(text):
    return math.ceil(len(text) / 4)


def used(answer):
    return tokens(answer.text + answer.reasoning) + answer.hidden


def _logprobs(answer):
    def entry(token, probability):
        return {"token": token, "logprob": math.log(probability), "bytes": list(token.encode())}

    content = []
    for token in re.findall(r" ?\w+|\W+?(?= ?\w|$)", answer.text):
        rivals = answer.logprobs if token.strip() in answer.logprobs else {token.strip(): 1.0}
        top = [entry(*rival) for rival in rivals.items()]
        content.append(entry(token, rivals[token.strip()]) | {"top_logprobs": top})
    return {"content": content}


def chat_completion(request, answer):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.tool:
        function = {"name": answer.tool[0], "arguments": json.dumps(answer.tool[1])}
        call = {"id": f"call_{len(request.messages)}", "type": "function", "function": function}
        message["tool_calls"] = [call]
    choice = {"index": 0, "message": message, "finish_reason": answer.stop}
    if answer.logprobs and request.body.get("logprobs"):
        choice["logprobs"] = _logprobs(answer)
    message |= answer.message or {}
    choice |= answer.choice or {}
    usage = {
        "prompt_tokens": request.input_tokens,
        "completion_tokens": used(answer),
        "total_tokens": request.input_tokens + used(answer),
        "prompt_tokens_details": {"cached_tokens": request.cached_tokens},
    }
    head = {"id": "chat", "object": "chat.completion", "created": 0}
    return head | {"model": request.body["model"], "choices": [choice], "usage": usage}


def response(request, answer):
    output = []
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        output.append(message | {"content": content})
    cause = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(answer.stop)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": request.body["model"],
        "status": "incomplete" if cause else "completed",
        "incomplete_details": {"reason": cause} if cause else None,
        "output": output,
        "usage": {
            "input_tokens": request.input_tokens,
            "input_tokens_details": {"cached_tokens": request.cached_tokens},
            "output_tokens": used(answer),
            "output_tokens_details": {"reasoning_tokens": tokens(answer.reasoning)},
            "total_tokens": request.input_tokens + used(answer),
        },
    }


def message(request, answer):
    content = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": "signed"})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    stop = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[answer.stop]
    usage = {
        "input_tokens": request.input_tokens - request.cached_tokens - request.written_tokens,
        "cache_read_input_tokens": request.cached_tokens,
        "cache_creation_input_tokens": request.written_tokens,
        "output_tokens": used(answer),
    }
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
    return head | {"content": content, "stop_reason": stop, "usage": usage}


def converse(answer):
    message = {"role": "assistant", "content": [{"text": answer.text}]}
    usage = {"inputTokens": 1, "outputTokens": used(answer), "totalTokens": 1 + used(answer)}
    done = {"stopReason": "end_turn", "usage": usage, "metrics": {"latencyMs": 1}}
    return done | {"output": {"message": message}}


def message_stream(whole):
    """An Anthropic message as server-sent events."""
    events = [{"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(whole["content"]):
        kind = block["type"]
        delta = {"type": f"{kind}_delta", kind: block[kind]}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    end = {"delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]}
    events += [{"type": "message_delta"} | end, {"type": "message_stop"}]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
