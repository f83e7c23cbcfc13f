"""Many libraries: scan each where there is room, then compare them."""
