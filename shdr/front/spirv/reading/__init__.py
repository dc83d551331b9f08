"""From bytes to instructions, sorted into sections, with their names and lines."""
