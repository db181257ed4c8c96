"""Makes the pictures in docs/captures: the real client in tmux, on sample data in a scratch home.

Usage: python3 scripts/captures [CLIENT [FOLDER]]

CLIENT is `stillroom` on the PATH by default. This needs tmux and git, and calls no model.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import history
import sample
import svg

# Name, arguments, columns and rows, keys to send, and the text that shows that the screen is ready.
SCREENS = [
    ("review", "review", (124, 27), ["j", "a"], "Replaces"),
    ("search", "review", (124, 20), ["3", "retry"], "Files"),
    ("stats", "stats", (92, 50), [], "Tokens"),
    ("overview", "", (80, 13), [], "Next"),
]
PATIENCE = 60


class Scratch:
    def __init__(self, home, client):
        self.home, self.client = home, client
        self.environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}

    def run(self, *command, check=True):
        done = subprocess.run(command, cwd=self.home, env=self.environment, capture_output=True, encoding="utf-8", check=False)
        if check and done.returncode:
            sys.exit(f"{shlex.join(command)} failed: {done.stderr}")
        return done.stdout

    def tmux(self, *arguments):
        return self.run("tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock", *arguments)

    def settled(self, text):
        """The screen with its styles, once it shows `text` and has stopped changing."""
        deadline, last = time.monotonic() + PATIENCE, None
        while time.monotonic() < deadline:
            time.sleep(0.4)
            screen = self.tmux("capture-pane", "-p", "-e")
            if screen == last and text in screen:
                return screen
            last = screen
        sys.exit(f"the screen never showed {text!r}:\n{last}")

    def capture(self, arguments, size, keys, ready):
        command = f"{shlex.quote(self.client)} {arguments}; read -r _"
        self.tmux("new-session", "-d", f"-x{size[0]}", f"-y{size[1]}", command)
        try:
            for key in keys:
                self.settled(" ")
                self.tmux("send-keys", key)
            return self.settled(ready)
        finally:
            self.tmux("kill-session")


def main():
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
                screen = scratch.capture(arguments, size, keys, ready)
            finally:
                scratch.run(scratch.client, "daemon", "stop", check=False)
        picture = folder / f"{name}.svg"
        picture.write_text(svg.render(screen, size[0], f"stillroom {arguments}"), encoding="utf-8")
        print(picture)


main()
