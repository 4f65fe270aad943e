"""Markdown as a `Document`. No other package reads Markdown's syntax."""
