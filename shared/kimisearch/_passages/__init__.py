"""A query and some documents to the passages that are worth showing."""
