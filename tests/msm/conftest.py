"""`bench` belongs to the checkout and is not installed, so the test against peers puts it on the path."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))
