"""The front ends: one package for each language, from source to IR."""
