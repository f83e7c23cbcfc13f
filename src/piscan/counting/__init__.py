"""From reads to distinct sequences in output order, within a memory budget."""
