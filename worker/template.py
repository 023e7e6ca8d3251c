"""The process that the pool's workers are forked from. It loads the numerics while the server is starting."""

import os
from multiprocessing import forkserver


def start_template(*modules: str) -> None:
    """`modules` are further ones that each worker would load, such as those of the main script."""
    os.environ["PYTHONSAFEPATH"] = "1"  # else a user's core.py in the current folder would hide ours
    forkserver.set_forkserver_preload(["worker.preload", *modules])
    forkserver.ensure_running()
