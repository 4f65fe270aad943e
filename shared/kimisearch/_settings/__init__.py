"""Options, the config file, and resolving them into the settings of a client."""
