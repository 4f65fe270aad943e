"""Where processes share a pace and cached answers."""
