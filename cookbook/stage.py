"""What the notebooks run on: Kimi when MOONSHOT_API_KEY is set, and otherwise local stand-ins."""

import atexit
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from stand_ins import ChatModel, Files, StandIn, Wiki

from kimisearch import KimiSearchClient
from kimisearch.testing import Sandbox


def set_up() -> None:
    """Point the environment at the services, and say which they are. The notebooks' code is the same."""
    if os.getenv("MOONSHOT_API_KEY", "").strip():
        os.environ.setdefault("MOONSHOT_API_BASE", KimiSearchClient().base_url)  # The chat is in that region.
        print("Using Kimi's real search and chat model. Calls are charged to your key.")
        return
    os.environ |= {
        "MOONSHOT_API_KEY": "sk-sandbox",
        "MOONSHOT_BASE_URL": Sandbox().base_url(),
        "MOONSHOT_API_BASE": StandIn(ChatModel).url,
    }
    print("MOONSHOT_API_KEY is not set. Searches go to the sandbox (the Python reference, not the web),")
    print("and the chat model is a scripted stand-in that quotes what it is shown.")


def wiki_url() -> str:
    """A team wiki with one page, for the notebook that writes a provider."""
    return StandIn(Wiki).url


def serve_site() -> tuple[str, Path]:
    """Serve a copy of the site folder that a notebook may change, and give its address and the copy."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    shutil.copytree(Path(__file__).with_name("site"), folder, dirs_exist_ok=True)
    return StandIn(partial(Files, directory=folder)).url, folder
