"""Choosing and reading the pages of a site that answer a question."""
