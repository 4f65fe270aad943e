"""A page's bytes as Markdown, with no network."""
