"""Makes the pictures in docs/captures: the real client in tmux, on sample data in a scratch home.

Usage: python3 scripts/captures [CLIENT [FOLDER]]

CLIENT is `stillroom` on the PATH by default. This needs tmux and git, and calls no model.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import history
import sample
import svg
from scratch import Scratch

# Name, arguments, columns and rows, keys to send, and the text that shows that the screen is ready.
SCREENS: list[tuple[str, str, tuple[int, int], list[str], str]] = [
    ("review", "review", (124, 27), ["j", "j", "a"], "Replaces"),
    ("search", "review", (124, 20), ["3", "retry"], "Files"),
    ("stats", "stats", (92, 50), [], "Tokens"),
    ("overview", "", (80, 13), [], "Next"),
]


def main() -> None:
    client = shutil.which(sys.argv[1] if len(sys.argv) > 1 else "stillroom")
    if not client:
        sys.exit("stillroom was not found. Install it, or give its path.")
    folder = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).resolve().parents[2] / "docs/captures"
    folder.mkdir(exist_ok=True)
    for name, arguments, size, keys, ready in SCREENS:
        # Each has a home of its own, so that no screen shows another's decisions.
        with tempfile.TemporaryDirectory(dir="/tmp") as home:
            scratch = Scratch(Path(home).resolve(), os.path.abspath(client))
            try:
                history.fill(scratch, sample.fill(scratch))
                scratch.run(scratch.client, "init", "--yes", "--agents=claude", "--service=no")
                screen = scratch.capture(arguments, size, keys, ready)
            finally:
                scratch.run(scratch.client, "daemon", "stop", check=False)
        picture = folder / f"{name}.svg"
        picture.write_text(svg.render(screen, size[0], f"stillroom {arguments}"), encoding="utf-8")
        print(picture)


main()
