"""The typed IR that stands between the front ends and the engines."""
