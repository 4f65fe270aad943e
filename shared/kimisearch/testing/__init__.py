"""A local stand-in for Kimi's services, for testing agents without a key or a network."""

from kimisearch.testing._sandbox import Sandbox
from kimisearch.testing._server import RecordedRequest

__all__ = ["RecordedRequest", "Sandbox"]
