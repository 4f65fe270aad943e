"""A fetch: by the service or, where it cannot read the page, by the local fetcher."""

from dataclasses import dataclass
from functools import partial

from kimisearch._client.account import digest
from kimisearch._client.cache import Question
from kimisearch._client.local_pages import LocalPages
from kimisearch._client.operations import Asker
from kimisearch._exceptions import (
    ConfigurationError,
    InvalidRequestError,
    PageFailedError,
    UnreadablePageError,
    reworded,
)
from kimisearch._http.messages import Request
from kimisearch._models import Page
from kimisearch._providers.base import Provider


@dataclass(frozen=True)
class FetchOperation:
    url: str
    is_continued: bool = False
    name = "fetch"

    def is_offered_by(self, provider: Provider) -> bool:
        return provider.fetch_request(self.url) is not None

    async def answer(self, asker: Asker) -> Page:
        provider, local = asker.service.provider, asker.local
        if request := provider.fetch_request(self.url):
            page, cached = await (
                self._from_either(asker, request, local) if local else self._from_service(asker, request)
            )
        elif local:
            local.vet(self.url)  # The cache may have it from before it was refused.
            page, cached = await asker.once(self._question(local.name), partial(local.visit, self.url))
        else:
            raise ConfigurationError(
                f"This {provider.name} service cannot fetch pages, so use its search results. "
                'To read pages from this machine, set fetcher="local".'
            )
        return page.model_copy(update={"cached": cached})

    def _question(self, asked_by: str) -> Question[Page]:
        return Question(Page, [digest(asked_by, self.url)], is_continued=self.is_continued)

    async def _from_service(self, asker: Asker, request: Request) -> tuple[Page, bool]:
        async def ask() -> Page:
            provider = asker.service.provider
            page, request_id = await asker.send(request, lambda reply: provider.read_page(reply, self.url))
            found: Page = page.model_copy(update={"provider": provider.name, "request_id": request_id})
            return found

        return await asker.once(self._question(asker.name), ask)

    async def _from_either(self, asker: Asker, request: Request, local: LocalPages) -> tuple[Page, bool]:
        # A page that was read for a search has another name, since the service has not judged its URL.
        taken_over = self._question(f"{local.name} after the service")
        if page := await asker.cache.recall(taken_over):
            return page, True
        failure = None
        try:
            page, cached = await self._from_service(asker, request)
            if page.markdown.strip():
                return page, cached
        except (UnreadablePageError, PageFailedError) as error:
            failure = error
        try:
            return await asker.once(taken_over, partial(local.visit, self.url))
        except InvalidRequestError as error:
            if failure is None:
                raise
            raise reworded(failure, f"{failure} The local fetcher failed too: {error}") from None
