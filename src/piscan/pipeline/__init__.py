"""The scan from end to end."""
