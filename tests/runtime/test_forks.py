import os
import subprocess
import sys

import pytest

# The fork comes while the background thread is half way through importing the engine.
SCRIPT = """
import os, signal, sys, threading, time
from concurrent.futures import CancelledError
import numpy as np, shdr

class SlowImport:
    def find_spec(self, name, *rest):
        if name == "shdr.engines.numba.chains" and os.getpid() == parent:
            importing.set()
            time.sleep(0.3)

parent, importing, x = os.getpid(), threading.Event(), np.uint32([1, 0])
sys.meta_path.insert(0, SlowImport())
kernel = shdr.compile("buffer B { volatile uint x[]; }; void main() { while (atomicAdd(x[0], 0u) == 1u); x[1] = 7u; }")
future = kernel[1].bind(x).submit()
assert importing.wait(60)
if (child := os.fork()) == 0:
    signal.alarm(60)
    kernel[1](own := np.uint32([0, 0]))
    os._exit(0 if own[1] == 7 and isinstance(future.exception(), CancelledError) else 1)
status = os.waitpid(child, 0)[1]
x[0] = 0
print(status, future.result(), x[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_child_that_is_forked_soon_after_submit_runs_kernels_and_does_not_wait_for_its_parent():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=200)
    assert done.stdout.split() == ["0", "None", "7"], done.stderr
