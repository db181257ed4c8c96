"""A scratch home, in which the client runs inside tmux."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

TIMEOUT_SECONDS = 60


class Scratch:
    def __init__(self, home: Path, client: str) -> None:
        self.home, self.client = home, client
        self.environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        # Nothing calls it. Without a backend, the overview would warn of that.
        self.environment["STILLROOM_API_URL"] = "https://models.invalid/v1"

    def run(self, *command: str, check: bool = True) -> str:
        done = subprocess.run(command, cwd=self.home, env=self.environment, capture_output=True, encoding="utf-8", check=False)
        if check and done.returncode:
            sys.exit(f"{shlex.join(command)} failed: {done.stderr}")
        return done.stdout

    def tmux(self, *arguments: str) -> str:
        return self.run("tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock", *arguments)

    def settled(self, text: str) -> str:
        """The screen with its styles, once it shows `text` and has stopped changing."""
        deadline, last = time.monotonic() + TIMEOUT_SECONDS, None
        while time.monotonic() < deadline:
            time.sleep(0.4)
            screen = self.tmux("capture-pane", "-p", "-e")
            if screen == last and text in screen:
                return screen
            last = screen
        sys.exit(f"the screen never showed {text!r}:\n{last}")

    def capture(self, arguments: str, size: tuple[int, int], keys: list[str], ready: str) -> str:
        command = f"{shlex.quote(self.client)} {arguments}; read -r _"
        self.tmux("new-session", "-d", f"-x{size[0]}", f"-y{size[1]}", command)
        try:
            for key in keys:
                self.settled(" ")
                self.tmux("send-keys", key)
            return self.settled(ready)
        finally:
            self.tmux("kill-session")
