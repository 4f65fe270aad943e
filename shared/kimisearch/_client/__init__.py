"""The client, and all that lies between a call and its request: account, cache, pace, retries and spend."""
