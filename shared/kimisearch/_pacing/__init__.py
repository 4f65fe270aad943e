"""The rate limit that was learnt of an account, and the queue that keeps to it."""
