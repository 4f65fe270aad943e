"""The local fetcher and its guard. Nothing here is ever given a credential."""
