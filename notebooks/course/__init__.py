"""What the lessons need beside chalkgrad: `check` for the exercises, and a few `figures`."""

import sys
from pathlib import Path

# A clone is used as it stands. It must come before PyPI's unrelated `autograd`, which Colab has.
_CLONE = Path(__file__).resolve().parents[2]
if (_CLONE / "autograd" / "engine.py").exists():
    sys.path.insert(0, str(_CLONE))

import autograd  # noqa: E402

if not hasattr(autograd, "Value"):
    raise ImportError(
        "PyPI's unrelated `autograd` was imported in place of chalkgrad's. Keep the notebooks in "
        "the chalkgrad folder, restart the kernel, and run this cell first."
    )

from course.checking import check, passed, progress, ready  # noqa: E402

__all__ = ["check", "passed", "progress", "ready"]
