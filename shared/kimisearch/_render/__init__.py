"""Chosen passages to an observation for a model, and a document to sections for an index."""
