import threading

import keyring
import pytest
from keyring.backend import KeyringBackend

from tests.support import command


class MemoryKeyring(KeyringBackend):
    priority = -1

    def __init__(self):
        self.entries, self.reads, self.read_only = {}, 0, False
        self.unlocked = threading.Event()
        self.unlocked.set()

    def get_password(self, service, username):
        self.reads += 1
        self.unlocked.wait(30)
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        if self.read_only:
            raise RuntimeError(f"cannot store {password}")
        self.entries[service, username] = password

    def delete_password(self, service, username):
        del self.entries[service, username]


@pytest.fixture
def ring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend := MemoryKeyring())
    yield backend
    backend.unlocked.set()


@pytest.fixture
def oauth_login(sandbox, monkeypatch):
    monkeypatch.setenv("KIMI_CODE_OAUTH_HOST", sandbox.url)
    return lambda: command(
        "login", "--oauth", "--client-id", "mine", "--base-url", sandbox.base_url("kimi-code")
    )
