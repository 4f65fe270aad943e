"""Benchmarks of the citation check in use: real answers, links in a browser, and long conversations."""
