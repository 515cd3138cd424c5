"""The entry point of the `id3gen` program."""

import atexit
import gc
import os
import signal

# Importing and compiling make many objects and little garbage, so collecting is mostly wasted.
OBJECTS_PER_COLLECTION = 100_000


def main() -> None:
    # There is nothing to clean up yet, so Ctrl-C may end the imports without a traceback.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Else Python searches every object for cycles as it exits.
    # BLAS is held to one thread wherever it is used, but its idle threads spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from id3gen.cli.app import run_command_line
    from id3gen.cli.failures import run_and_exit

    run_and_exit(run_command_line)
