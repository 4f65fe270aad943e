"""Finding the main content of a web page."""
