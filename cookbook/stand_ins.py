"""Servers on loopback that stand in for Kimi's chat model, a team wiki and a documentation site."""

import json
import re
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

MODELS = ("kimi-k3", "kimi-k3.1-pro", "kimi-k3.1-pro-highspeed")
EFFORTS = ("low", "high", "max")
REASONING = "I will look this up, and quote what I find."

LABEL = re.compile(r"^(?:Title|Date|Query|title|url|date|#+):? .*|^Summary: |^-+$", re.MULTILINE)
SOURCE = re.compile(r"URL: (\S+)|Source (\d+):")
SOURCE_OR_BREAK = re.compile(r"(URL: \S+|Source \d+:)|\n\n|\[…\]|…|(?<=\.)\s")


class StandIn(ThreadingHTTPServer):
    def __init__(self, handler: Callable[..., BaseHTTPRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, text: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        """Keep quiet."""


class Files(Handler, SimpleHTTPRequestHandler):
    """The files of a folder."""


class Wiki(Handler):
    def do_GET(self) -> None:
        page = {"name": "On call", "link": "https://wiki.example/on-call", "intro": "Who to wake, and when."}
        self.reply(200, json.dumps([page]))


class ChatModel(Handler):
    """It refuses what the K3 models refuse. Otherwise it uses each tool, and quotes what it has read."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if problem := objection(request):
            self.reply(400, json.dumps({"error": {"type": "invalid_request_error", "message": problem}}))
            return
        message = {"role": "assistant", "reasoning_content": REASONING, **next_message(request)}
        sent, written = (len(json.dumps(part)) // 4 for part in (request["messages"], message))
        usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        about = {"id": "stand-in", "created": 0, "model": request["model"], "usage": usage}
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if request.get("stream"):
            chunk = about | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
            self.reply(200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            choices = [choice | {"message": message}]
            self.reply(200, json.dumps(about | {"object": "chat.completion", "choices": choices}))


def objection(request: dict) -> str:
    if request["model"] not in MODELS:
        return f"The model must be one of {MODELS}."
    if "thinking" in request:
        return "The K3 models have no thinking field."
    if request.get("temperature", 1) != 1:
        return "The temperature must be 1.0."
    if request.get("reasoning_effort", "max") not in EFFORTS:
        return f"reasoning_effort must be one of {EFFORTS}."
    ours = (message for message in request["messages"] if message["role"] == "assistant")
    if any(message.get("reasoning_content") != REASONING for message in ours):
        return "Each assistant message must come back with its reasoning_content."
    return ""


def next_message(request: dict) -> dict:
    asked = next(message["content"] for message in request["messages"] if message["role"] == "user")
    question = asked.rpartition("Query: ")[2].partition("\n")[0]
    read = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    names = [tool["function"]["name"] for tool in request.get("tools") or []]
    plan = [name for name in names for _ in range(2 if name == "kimi_search" else 1)]
    if len(read) >= len(plan):
        quotes = (best_quote(question, text) for text in read or [asked])
        return {"content": "\n\n".join(dict.fromkeys(filter(None, quotes)))}
    name, best = plan[len(read)], re.search(r"URL: (https?://([^/\s]+)\S*)", "\n".join(read))
    if name == "kimi_search":  # The second time, it keeps to the site of the best result.
        arguments = {"query": f"{question} site:{best[2]}" if best else question}
    else:
        arguments = {"url": best[1], "query": question} if name == "kimi_fetch" else {"input": question}
    call = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "content": "",
        "tool_calls": [{"index": 0, "id": f"call_{len(read)}", "type": "function", "function": call}],
    }


def best_quote(question: str, text: str) -> str:
    """The sentence with most of the question's words, and the URL or source number above it."""
    wanted, source, quotes = set(re.findall(r"\w{4,}", question.lower())), "", []
    for piece in filter(None, SOURCE_OR_BREAK.split(LABEL.sub("", text))):
        if found := SOURCE.fullmatch(piece):
            source = f" [{found[1] or found[2]}]"
        else:
            quotes.append(
                (
                    sum(word in piece.lower() for word in wanted),
                    f"> {' '.join(piece.lstrip('> ').split())}{source}",
                )
            )
    matches, quote = max(quotes, key=lambda one: one[0])
    return quote if matches >= len(wanted) / 3 else ""
