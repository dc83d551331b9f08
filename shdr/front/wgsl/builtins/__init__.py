"""WGSL's built-in functions. Each checks a call, and gives a typed expression that knows how to emit itself."""

from shdr.front.wgsl.builtins import cooperative, memory, numeric, textures
from shdr.front.wgsl.builtins.signatures import Builtin

FUNCTIONS: dict[str, Builtin] = {**numeric.FUNCTIONS, **memory.FUNCTIONS, **cooperative.FUNCTIONS, **textures.FUNCTIONS}

TAKE_A_TYPE = ("bitcast", "bufferView", "bufferArrayView")
MAY_BE_STATEMENTS = frozenset(name for name in FUNCTIONS if name.startswith("atomic"))  # though they have a result
