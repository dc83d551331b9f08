"""Images, textures and derivatives. `texels` makes IR for one texel; the rest is GLSL on top of it."""
