"""Pure functions that turn results and pages into text within a budget."""
