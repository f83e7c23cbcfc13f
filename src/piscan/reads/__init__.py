"""From bytes to trimmed reads."""
