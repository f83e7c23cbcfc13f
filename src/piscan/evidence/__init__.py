"""The population signals by which a library is judged."""
