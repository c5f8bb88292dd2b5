"""The core's speed beside its peers, each benchmark in a process of its own.

python -m benchmarks [--data DIR]
"""

import subprocess
import sys

for name, takes_data in (
    ("windows", False),
    ("trees", False),
    ("live", False),
    ("reading", True),
    ("commands", True),
):
    print(f"\n{name}", flush=True)
    flags = sys.argv[1:] if takes_data else []
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags], check=True)
