"""What differs between compute, fragment and vertex shaders."""
