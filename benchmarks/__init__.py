"""Measurements of accuracy and speed. Run one with `uv run --group benchmarks python -m benchmarks.NAME`."""

import os

# One thread for every tool, as the service's workers have. It must be set before numpy loads.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
