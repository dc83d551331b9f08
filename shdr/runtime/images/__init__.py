"""Images, textures and a fragment shader's inputs and outputs, on the host's side."""
