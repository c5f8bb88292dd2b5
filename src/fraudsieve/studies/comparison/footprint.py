"""The memory that a scorer takes, measured in a process that holds nothing else.

That process runs this file by its path, because importing its package would load the trainers.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

from fraudsieve.schema.arrays import Matrix
from fraudsieve.scorers.contract import Scorer
from fraudsieve.scorers.storage import load_scorer

_ROWS = "rows.npy"
_SCORER = "scorer"


def footprint(scorer: Scorer, x: Matrix) -> tuple[int, int]:
    """In bytes: the scorer's files, and a fresh process that has loaded it and scored some rows."""
    with tempfile.TemporaryDirectory(prefix="fraudsieve-") as scratch:
        folder = Path(scratch, _SCORER)
        folder.mkdir()
        scorer.save(folder)
        np.save(Path(scratch, _ROWS), x[:256])
        command = [sys.executable, "-P", __file__, scorer.kind, scratch]
        resident = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()), resident


def _report(kind: str, scratch: str) -> None:
    scorer = load_scorer(kind, Path(scratch, _SCORER))
    scorer.margins(np.load(Path(scratch, _ROWS)))
    print(psutil.Process().memory_info().rss)


if __name__ == "__main__":
    _report(*sys.argv[1:])
