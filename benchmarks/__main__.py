"""Print every table of docs/performance.md, or those named: ``python -m benchmarks engine``."""

import os
import platform
import subprocess
import sys

NAMES = ["engine", "interfaces", "calculus", "foreign", "training", "compiled", "pictures", "tutor"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    # A process each, so that one peer's threads and garbage do not weigh on the next table.
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
