"""What the programs that host shaders add to them, one file for each. The compiler knows none of this."""
