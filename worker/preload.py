"""Importing this makes a process ready for jobs. Only the template does, as it can run nothing but imports."""

import gc
import signal

signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.disable()

import worker.pool  # noqa: E402, F401
from worker.warm_up import warm_up  # noqa: E402

warm_up()
gc.freeze()  # so that the workers' collections neither scan nor copy what they share
gc.enable()
