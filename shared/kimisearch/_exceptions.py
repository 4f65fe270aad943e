"""Every failure that kimisearch reports."""


class KimiSearchError(Exception):
    """The base of all our errors. The message stands alone, and never holds a key."""

    status_code: int | None = None
    """The HTTP status, when the service answered."""

    request_id: str = ""
    """The service's id for the request, to quote to its support."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
        """Whether the same request may succeed shortly. The client retries these."""


class ConfigurationError(KimiSearchError):
    """A setting is missing or cannot work."""


class AuthenticationError(KimiSearchError):
    """The service does not accept the key, the login or the account."""


class QuotaExceededError(KimiSearchError):
    """The balance or the plan's allowance is spent."""


class RateLimitError(KimiSearchError):
    """The service kept refusing requests as too many."""


class InvalidRequestError(KimiSearchError):
    """The arguments are bad, or the service refuses this query or URL."""


class UnreadablePageError(InvalidRequestError):
    """The service found no text at the URL. The local fetcher, if there is one, tries next."""


class ServiceError(KimiSearchError):
    """The service could not be reached, failed, or sent something unreadable."""


# The client tells these apart to decide what to try next. To users they are their base classes.


class UnsafeRequestError(InvalidRequestError):
    """The service refuses the query or the URL itself, so nobody else may be asked for it."""


class RiskControlError(RateLimitError):
    """The service has limited the account for misuse, so each further request may make that worse."""


class PageFailedError(ServiceError):
    """The service works, but its visit to the page failed or timed out."""


class TimedOutError(ServiceError):
    """No answer came in time. If the request went out, the service may still finish it."""


class NotInPlanError(InvalidRequestError):
    """The account's plan lacks something that the request asks for."""


def reworded(error: KimiSearchError, message: str) -> KimiSearchError:
    """A copy of the error with another message."""
    copy = type(error).__new__(type(error), message)
    vars(copy).update(vars(error))
    return copy
