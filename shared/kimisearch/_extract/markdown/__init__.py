"""Writing HTML as Markdown."""
