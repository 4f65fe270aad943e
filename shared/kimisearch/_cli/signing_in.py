"""The three ways of `kimisearch login`."""

import sys
from dataclasses import replace

import click

from kimisearch._auth import kimi_cli, oauth
from kimisearch._auth.storage import Secrets, borrow, save, secrets_file
from kimisearch._cli.diagnosis import try_key
from kimisearch._cli.terminal import say
from kimisearch._exceptions import ConfigurationError
from kimisearch._providers import BUILT_IN, issuer_of, kimi_code
from kimisearch._settings.config import Login, config_path, read_config, variable
from kimisearch._settings.options import check_key
from kimisearch._settings.resolve import Service, check_base_url, resolve


def with_key(from_stdin: bool, region: str | None, base_url: str | None, storage: str | None) -> None:
    read_config(config_path())  # A damaged file should stop us before the user finds their key.
    if not from_stdin and not sys.stdin.isatty():
        raise click.UsageError("There is no terminal to ask for the key on. Pipe it in with --key-stdin.")
    if from_stdin:
        typed = sys.stdin.buffer.read(20_000).decode(errors="replace")
    else:
        typed = click.prompt("API key", hide_input=True, err=True)
    key = check_key(typed, "standard input" if from_stdin else "the prompt")
    setup = issuer_of(key.get_secret_value())
    settings = resolve(key, provider=setup.name, region=region, base_url=base_url)
    if not (from_stdin or region or base_url) and (usual := _region(settings.service)):
        question = "Region (global for an account at kimi.ai, cn for kimi.com)"
        choices = click.Choice(list(setup.regions), case_sensitive=False)
        region = click.prompt(question, usual, type=choices, show_choices=False, err=True)
        settings = resolve(key, provider=setup.name, region=region)
    if setup.key_check:
        typed_key = settings.key._replace(source="this login, and was not saved")
        say(try_key(replace(settings, key=typed_key), setup.key_check))
    _save(setup.name, Secrets(base_url=settings.service.route.base_url, api_key=key), storage)


def with_oauth(client_id: str, region: str | None, base_url: str | None, storage: str | None) -> None:
    # No key is needed to find the address, and a key function is not called before a request.
    service = resolve(lambda: "", provider=kimi_code.SETUP.name, region=region, base_url=base_url).service
    host = variable("KIMI_CODE_OAUTH_HOST") or oauth.HOSTS[region or _region(service) or "cn"]

    def show(address: str, code: str) -> None:
        say(f"Open {address} and confirm the code {code}. This command waits for that.")

    tokens = oauth.sign_in(check_base_url(host, "KIMI_CODE_OAUTH_HOST"), client_id.strip(), show)
    _save(service.provider.name, Secrets(base_url=service.route.base_url, oauth=tokens), storage)


def from_cli() -> None:
    login = kimi_cli.find_login()
    borrow(config_path(), login)
    say(f"Using the Kimi CLI's login in {login.entry}, for {login.base_url}. It is only read, never copied.")
    _advise(login)


def _region(service: Service) -> str | None:
    """The region that the settings point at, or None for an address of the user's own."""
    regions = BUILT_IN[service.provider.name].regions
    return next((region for region, url in regions.items() if url == service.route.base_url), None)


def _save(service: str, secrets: Secrets, storage: str | None) -> None:
    login = save(config := config_path(), service, secrets, storage)
    place = f"the file {secrets_file(config)}, which only you can read"
    if login.storage == "keyring":
        place = "the system keyring"
    elif not storage:
        place += ", because no system keyring would take it"
    say(f"Logged in to {login.base_url}. The secret is in {place}.")
    _advise(login)


def _advise(login: Login) -> None:
    if terms := BUILT_IN[login.provider].terms:
        say(terms)
    try:
        settings = resolve()
    except ConfigurationError as error:
        say(f"Another setting keeps this login from being used. {error}")
    else:
        if settings.key.value != login:
            say(f"This login is not used while {settings.key.source or settings.sources['provider']} is set.")
