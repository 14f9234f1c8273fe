"""Python imports this in each process that a test starts, since conftest.py puts it on the path.

Most of them live for seconds, and spend a fifth of that collecting garbage among their imports.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)  # spares the last collection
