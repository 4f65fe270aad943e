"""What the notebooks run on: Kimi when MOONSHOT_API_KEY is set, and otherwise local stand-ins."""

import json
import os
import re
from itertools import count

from kimisearch import KimiSearchClient
from kimisearch.testing import RecordedRequest, Sandbox
from kimisearch.testing._server import Answer, Server

LIVE = bool(os.getenv("MOONSHOT_API_KEY", "").strip())
_ids = count(1)


def set_up() -> None:
    """Without a key, point the environment at the sandbox. Either way, say what is in use."""
    if LIVE:
        print("Using Kimi's real search and chat model. Calls are charged to your key.")
    else:
        os.environ |= {"MOONSHOT_API_KEY": "sk-sandbox", "MOONSHOT_BASE_URL": Sandbox().base_url()}
        print("MOONSHOT_API_KEY is not set. Searches go to the sandbox (the Python reference, not the web),")
        print("and the chat model is a scripted stand-in that quotes what it is shown.")


def chat_settings() -> dict:
    """Where the chat model is. Thinking is off, because OpenAI clients do not pass it back between turns."""
    return {
        "model": os.getenv("KIMI_MODEL", "kimi-k2.6"),
        "base_url": KimiSearchClient().base_url if LIVE else Server(_stand_in).url,
        "api_key": os.environ["MOONSHOT_API_KEY"].strip(),
        "extra_body": {"thinking": {"type": "disabled"}},
    }


def wiki_url() -> str:
    """A team wiki with one page, for the notebook that writes a provider."""
    page = {"name": "On call", "link": "https://wiki.example/on-call", "intro": "Who to wake, and when."}
    return Server(lambda request: Answer(200, [page])).url


def _stand_in(request: RecordedRequest) -> Answer:
    """A chat completion that calls each tool once, in order, and then quotes the best thing it has read."""
    messages, tools = request.body["messages"], request.body.get("tools") or []
    asked = next(message["content"] for message in messages if message["role"] == "user")
    question = asked.rpartition("Query: ")[2].partition("\n")[0]
    read = [message["content"] for message in messages if message["role"] == "tool"]
    if len(read) < len(tools):
        tool = tools[len(read)]["function"]
        arguments = {
            name: question for name in ("query", "input") if name in tool["parameters"]["properties"]
        }
        if tool["name"] == "kimi_fetch":
            arguments["url"] = re.search(r"URL: (\S+)", read[-1])[1]
        call = {"name": tool["name"], "arguments": json.dumps(arguments)}
        message = {
            "content": "",
            "tool_calls": [{"id": f"call_{next(_ids)}", "type": "function", "function": call}],
        }
    else:
        message = {
            "content": "\n\n".join(dict.fromkeys(_quote(question, text) for text in read[-2:] or [asked]))
        }
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    return Answer(
        200, {"id": "stand-in", "object": "chat.completion", "model": "stand-in", "choices": [choice]}
    )


def _quote(question: str, text: str) -> str:
    """The sentence with most of the question's words, and the URL or source number above it."""
    wanted, source, quotes = set(re.findall(r"\w{4,}", question.lower())), "", []
    text = re.sub(r"^(Title|Date|Query|title|url|date|#+):? .*|^Summary: |^-+$", "", text, flags=re.MULTILINE)
    for piece in re.split(r"(URL: \S+|Source \d+:)|\n\n|\[…\]|…|(?<=\.)\s", text):
        if label := re.fullmatch(r"URL: (\S+)|Source (\d+):", piece or ""):
            source = f" [{label[1] or label[2]}]"
        elif piece:
            quotes.append((sum(word in piece.lower() for word in wanted), " ".join(piece.split()) + source))
    return max(quotes, key=lambda quote: quote[0])[1]
