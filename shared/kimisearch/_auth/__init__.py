"""Where the key of each request comes from: a value, a function, a saved login or the Kimi CLI."""
