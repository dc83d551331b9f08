"""The passes that move, merge, lay out or hint at accesses to memory."""
