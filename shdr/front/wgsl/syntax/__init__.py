"""From WGSL's text to its syntax tree."""
