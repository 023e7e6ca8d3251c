"""Times every feature beside its fastest peer, then the speed and size targets. It prints Markdown tables."""

import argparse
from pathlib import Path

from benchmarks.harness import print_table
from benchmarks.speed import features, sizes, targets, throughput

PARTS = {"targets": targets, "features": features, "sizes": sizes, "throughput": throughput}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
parser.add_argument("--data", type=Path, help="folder with the two field tables that docs/benchmarks.md lists")
parser.add_argument("--only", default="", help="of the targets and sizes, those whose name holds this text")
options = parser.parse_args()
for part in options.parts or PARTS:
    print_table(PARTS[part].HEADINGS, PARTS[part].rows(options))
