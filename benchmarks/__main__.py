"""Print every table of docs/performance.md, or those named: ``python -m benchmarks engine``."""

import os
import platform
import subprocess
import sys

IN_BOTH_FORMS = ["programs", "engine", "training", "calculus"]
NAMES = [*IN_BOTH_FORMS, "interfaces", "foreign", "compiled", "pictures", "tutor"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or NAMES:
    for is_plain in (False, True) if name in IN_BOTH_FORMS else (False,):
        print(f"\n## {name}{', in plain Python' * is_plain}", flush=True)
        # A process each, so that one peer's threads and garbage do not weigh on the next table.
        variables = os.environ | {"CHALKGRAD_PURE": str(int(is_plain))}
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True, env=variables)
