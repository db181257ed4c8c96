#!/usr/bin/env python3
"""Times `stillroom review` on a pseudo-terminal, for the benchmark. Usage: typist.py CLIENT

Prints a JSON list of [what, [seconds, ...]]. Each time ends when a whole frame has arrived.
"""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time

PATIENCE = 30
# A frame ends by hiding the cursor, or by showing it and putting it in place.
FRAME_END = b"\x1b[?25"


class Review:
    def __init__(self, client):
        self.terminal, inside = pty.openpty()
        fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
        started = time.perf_counter()
        self.process = subprocess.Popen(
            [client, "review"], stdin=inside, stdout=inside, stderr=inside, start_new_session=True
        )
        self.inside = inside
        self.opening = self.frame_with(b"Waiting") - started

    def frame_with(self, text):
        seen = b""
        while FRAME_END not in seen.partition(text)[2]:
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                self.process.kill()
                sys.exit(f"no frame showed {text!r}")
            seen += os.read(self.terminal, 1 << 16)
        return time.perf_counter()

    def drain(self, seconds):
        while select.select([self.terminal], [], [], seconds)[0]:
            os.read(self.terminal, 1 << 16)

    def press(self, key, text=b"H"):
        """By default any frame that changes a cell counts, since it moves the cursor there."""
        self.drain(0.02)
        started = time.perf_counter()
        os.write(self.terminal, key)
        return self.frame_with(text) - started

    def quit(self):
        os.write(self.terminal, b"\x03")
        while self.process.poll() is None:
            self.drain(0.01)
        os.close(self.terminal)
        os.close(self.inside)


def main():
    client, openings = sys.argv[1], []
    for _ in range(20):
        review = Review(client)
        openings.append(review.opening)
        review.quit()

    review = Review(client)
    figures = [["open", openings], ["move", [review.press(b"j") for _ in range(50)]]]
    figures.append(["approve, until written", [review.press(b"a", "✓".encode()) for _ in range(10)]])
    figures.append(["approve, until the next claim", [review.press(b"a") for _ in range(20)]])
    review.press(b"/")
    figures.append(["filter", [review.press(bytes([key])) for key in b"jittered job 12"]])
    review.quit()
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
