"""Binds arguments by their names in the shader, and checks their dtypes and shapes."""
