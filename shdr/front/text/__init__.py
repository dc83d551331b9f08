"""From files to tokens: reading, shaders embedded in host programs, and the preprocessor."""
