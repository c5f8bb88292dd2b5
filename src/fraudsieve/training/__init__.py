"""From a table to a model."""

import os

# OpenMP's idle threads spin for milliseconds by default. On a machine with other work they take the
# core from the thread that they wait for, and a fit of seconds takes minutes. This is read when
# LightGBM, scikit-learn or PyTorch is first imported.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
