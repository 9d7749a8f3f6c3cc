"""Where things are in the repository."""
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"
SONDE = BUILD / "sonde"
TEST_TOOLS = [BUILD / "tests/scenario/make-recording", SOURCE / "tools/compare-strace",
              *(SOURCE / "tests/drivers").iterdir()]
