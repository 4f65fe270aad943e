"""`kimisearch map` and `kimisearch crawl`. They turn the local fetcher on, and need no key."""

import json
import sys
from pathlib import Path

import click

from kimisearch._cli.options import max_tokens_option
from kimisearch._cli.startup import quick_start
from kimisearch._cli.terminal import say, show, waiting
from kimisearch._render.budget import DEFAULT_MAX_TOKENS
from kimisearch._text import in_pages


@click.command("map")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def map_site(url: str, as_json: bool) -> None:
    """List a site's pages, each with its title after a tab."""
    with quick_start():
        from kimisearch._client.client import KimiSearchClient

    with waiting("Mapping"):
        pages = KimiSearchClient(fetcher="local").map(url)
    if as_json:
        whole = {
            "url": pages.url,
            "is_partial": pages.is_partial,
            "links": [link.model_dump() for link in pages],
        }
        show(json.dumps(whole, indent=2, ensure_ascii=False))
    else:
        show("\n".join(f"{link.url}\t{' '.join(link.text.split())}" for link in pages))
    if pages.is_partial:
        say("The site may have more pages than were found.")


@click.command()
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
    if out is not None and query is None and not max_tokens:
        _save_site(url, out, limit, include, exclude)
    elif query is not None and out is None and not (include or exclude):
        _ask_site(url, query, limit, max_tokens or DEFAULT_MAX_TOKENS)
    else:
        raise click.UsageError(
            "Give either --query, which takes --max-tokens, or --out, which takes --include and --exclude."
        )


def _ask_site(url: str, query: str, limit: int | None, max_tokens: int) -> None:
    with quick_start():
        from kimisearch._client.client import KimiSearchClient
        from kimisearch._search.arguments import DEFAULT_PAGES

    with waiting("Reading the site"):
        response = KimiSearchClient(fetcher="local").crawl(url, query, limit or DEFAULT_PAGES)
    show(response.to_markdown(max_tokens))


def _save_site(
    url: str, out: Path, limit: int | None, include: tuple[str, ...], exclude: tuple[str, ...]
) -> None:
    with quick_start():
        from kimisearch._cli.saving import save
        from kimisearch.tools import DEFAULT_SITE_LIMIT, SiteLoader, crawling_client

    loader = SiteLoader(
        crawling_client(None),
        limit or DEFAULT_SITE_LIMIT,
        include,
        exclude,
        show_progress=sys.stderr.isatty(),
    )
    out = out.expanduser()
    saved = [save(page, out) for page in loader.pages(url)]
    say(f"Saved {in_pages(len(saved))} in {out}.")
    for address, error in loader.failures.items():
        say(f"{address} was not read. {error}")
    if loader.failures:
        raise click.exceptions.Exit(1)
