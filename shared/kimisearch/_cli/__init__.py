"""The `kimisearch` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

import kimisearch
from kimisearch._cli.terminal import say, show, waiting
from kimisearch._text import DEFAULT_MAX_TOKENS, clean, in_pages

_OBJECTS_A_COLLECTION = 200_000

max_tokens_option = click.option(
    "--max-tokens",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"The most in one observation.  [default: {DEFAULT_MAX_TOKENS}]",
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except kimisearch.KimiSearchError as error:
            raise click.ClickException(clean(str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(kimisearch.__version__, prog_name="kimisearch")
def main() -> None:
    """Web search through Kimi. Start with `kimisearch login`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows would otherwise choke on Chinese.
        sys.stdout.reconfigure(encoding="utf-8")
    if "pydantic" not in sys.modules:  # Or another program is running the command, and the process is its.
        _start_quickly()


def _start_quickly() -> None:
    """Skip pydantic's search for plugins, collections among the imports, and the collection at exit."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # Its own command, which loads rich.


@main.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", default=5, show_default=True, metavar="N", help="How many results, 1 to 20.")
@click.option("--include-content", is_flag=True, help="Add the passages of each page that match.")
@max_tokens_option
@click.option("--site", "sites", multiple=True, metavar="HOST", help="Keep to this site. May be repeated.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole response as JSON.")
def search(
    query: tuple[str, ...],
    limit: int,
    include_content: bool,
    max_tokens: int | None,
    sites: list[str],
    as_json: bool,
) -> None:
    """Search the web, and print what a model would see."""
    if as_json and max_tokens:
        raise click.UsageError("--json prints whole results, so it does not go with --max-tokens.")
    waiting("Searching")
    response = kimisearch.KimiSearchClient().search(
        " ".join(query), limit, include_content, kimisearch.SearchFilters(sites=sites)
    )
    if as_json:
        show(response.model_dump_json(indent=2))
    else:
        show(response.to_markdown(max_tokens or DEFAULT_MAX_TOKENS))


@main.command()
@click.argument("url")
@click.option("--query", metavar="TEXT", help="Print the passages that match this.")
@click.option("--page", default=1, metavar="N", help="Print this part of a long page.")
@max_tokens_option
@click.option("--json", "as_json", is_flag=True, help="Print the whole page, with its links, as JSON.")
def fetch(url: str, query: str | None, page: int, max_tokens: int | None, as_json: bool) -> None:
    """Read one page as Markdown."""
    if as_json and (query or page != 1 or max_tokens):
        raise click.UsageError(
            "--json prints the whole page, so it takes no --query, --page or --max-tokens."
        )
    waiting("Fetching")
    found = kimisearch.KimiSearchClient().fetch(url)
    if as_json:
        _show_json(found.model_dump(exclude={"html_links"}), found.links)
    else:
        show(found.to_markdown(max_tokens or DEFAULT_MAX_TOKENS, query=query, page=page))


def _show_json(fields: dict[str, Any], links: "list[kimisearch.Link]") -> None:
    show(json.dumps(fields | {"links": [link.model_dump() for link in links]}, indent=2, ensure_ascii=False))


@main.command("map")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def map_site(url: str, as_json: bool) -> None:
    """List a site's pages, each with its title after a tab."""
    waiting("Mapping")
    pages = kimisearch.KimiSearchClient(fetcher="local").map(url)
    if as_json:
        _show_json({"url": pages.url, "is_partial": pages.is_partial}, pages)
    else:
        show("\n".join(f"{link.url}\t{' '.join(link.text.split())}" for link in pages))
    if pages.is_partial:
        say("The site may have more pages than were found.")


@main.command()
@click.argument("url")
@click.option("--query", metavar="TEXT", help="Print the passages that best answer this.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save every page here as Markdown.",
)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most pages.  [default: 20, or 5000 with --out]",
)
@max_tokens_option
@click.option("--include", multiple=True, metavar="GLOB", help="With --out, save only these paths.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="With --out, do not visit these paths.")
def crawl(
    url: str,
    query: str | None,
    out: Path | None,
    limit: int | None,
    max_tokens: int | None,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
) -> None:
    """Ask a site a question, or save all of it."""
    from kimisearch._search.arguments import DEFAULT_PAGES

    if out is not None and query is None and not max_tokens:
        _save_site(url, out, limit, include, exclude)
    elif query is not None and out is None and not (include or exclude):
        waiting("Reading the site")
        response = kimisearch.KimiSearchClient(fetcher="local").crawl(url, query, limit or DEFAULT_PAGES)
        show(response.to_markdown(max_tokens or DEFAULT_MAX_TOKENS))
    else:
        raise click.UsageError(
            "Give either --query, which takes --max-tokens, or --out, which takes --include and --exclude."
        )


def _save_site(
    url: str, out: Path, limit: int | None, include: tuple[str, ...], exclude: tuple[str, ...]
) -> None:
    from kimisearch._cli.saving import Folder, file_for
    from kimisearch.tools import DEFAULT_SITE_LIMIT, SiteLoader, crawling_client, without_login

    loader = SiteLoader(
        crawling_client(None),
        limit or DEFAULT_SITE_LIMIT,
        include,
        exclude,
        show_progress=sys.stderr.isatty(),
    )
    out = out.expanduser()
    report = loader.refresh(url, Folder(out), file_for(without_login(url), out))
    for address, error in loader.failures.items():
        say(f"{address} was not read. {error}")
    say(f"Saved {in_pages(len(report.added) + len(report.changed))} in {out}. The scope was {loader.scope}")
    say(f"Unchanged {len(report.unchanged):,}, removed {len(report.removed):,}")
    if report.incomplete != loader.incomplete:
        say(f"The folder is incomplete: {report.incomplete}.")
    for reason, count in Counter(loader.skipped.values()).most_common():
        say(f"Skipped {count:,}: {reason}")
    if loader.failures:
        say(f"Failed {len(loader.failures):,}")
        raise click.exceptions.Exit(1)


@main.command()
@click.option("--key-stdin", is_flag=True, help="Read the key from standard input.")
@click.option("--oauth", is_flag=True, help="Sign in to Kimi Code in a browser. Needs --client-id.")
@click.option("--client-id", metavar="ID", help="Your own OAuth client id.")
@click.option("--from-cli", is_flag=True, help="Use the login of a Kimi CLI on this machine.")
@click.option(
    "--region", type=click.Choice(["global", "cn"], case_sensitive=False), help="Where the account is."
)
@click.option("--base-url", metavar="URL", help="Another address for the service, such as a gateway's.")
@click.option(
    "--storage",
    type=click.Choice(["keyring", "file"], case_sensitive=False),
    help="Where to keep the secret.  [default: the keyring if it works]",
)
def login(key_stdin: bool, oauth: bool, client_id: str | None, from_cli: bool, **place: str | None) -> None:
    """Save a key or a login for all your scripts and notebooks."""
    from kimisearch._cli import signing_in

    if [key_stdin, oauth, from_cli].count(True) > 1:
        raise click.UsageError("Choose one of --key-stdin, --oauth and --from-cli.")
    if oauth != bool(client_id):
        raise click.UsageError(
            "--oauth and --client-id go together. Moonshot does not hand out client ids today: "
            "without one, log in with an API key."
        )
    if from_cli and any(place.values()):
        raise click.UsageError("--from-cli takes its address from the Kimi CLI, and stores no secret.")
    if from_cli:
        signing_in.from_cli()
    elif client_id:
        signing_in.with_oauth(client_id, **place)
    else:
        signing_in.with_key(key_stdin, **place)


@main.command()
@max_tokens_option
def mcp(max_tokens: int | None) -> None:
    """Serve the tools to an MCP client, over standard input and output."""
    from kimisearch._settings.resolve import require

    require("The MCP server", "mcp", "mcp")
    from kimisearch._mcp import serve

    serve(max_tokens or DEFAULT_MAX_TOKENS)


@main.command()
def logout() -> None:
    """Delete the saved login."""
    from kimisearch._auth.storage import forget
    from kimisearch._settings.config import config_path

    say("Logged out." if forget(config_path()) else "There was no saved login.")


@main.command()
@click.option("--search", is_flag=True, help="Also make one real search, which is charged.")
def doctor(search: bool) -> None:
    """Show the settings and where each came from, and check the key."""
    from kimisearch._cli.diagnosis import diagnose

    diagnose(search)
