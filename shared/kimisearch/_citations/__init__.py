"""Checking what an answer cites against the sources that the model was shown."""
