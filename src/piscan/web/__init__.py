"""The page of `piscan serve`."""
