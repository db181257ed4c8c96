#!/usr/bin/env python3
"""Lists the shapes of record that hold text in a set of logs, and gave no event.

    scripts/unread_text.py HOME_WITH_LOGS [--stillroom PROGRAM]

It knows nothing of any format. The logs are indexed in a scratch home, and every string in them is
looked for in what `show` prints. Reasoning, instructions and most tool output are expected here.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A string is text if it has this many words, and is compared by runs of as many.
RUN = 4
# Their values say what an object is, so they are part of a shape.
TAGS = ("type", "subtype", "role", "name", "operation")

Run = tuple[str, ...]
Ask = Callable[..., Any]


@dataclass
class Shape:
    texts: int = 0
    lost: int = 0
    example: str = ""


def runs(text: str) -> Iterator[Run]:
    for line in text.splitlines():
        words = re.findall(r"\w+", line) if " " in line else []
        yield from zip(*(words[start:] for start in range(RUN)), strict=False)


def strings(value: object, shape: str) -> Iterator[tuple[str, str]]:
    """Each string in a record, with the path to it. JSON inside a string is opened too."""
    if isinstance(value, dict):
        tags = [tag for key in TAGS if isinstance(tag := value.get(key), str) and len(tag) < 40]
        here = f"{shape}({' '.join(tags)})" if tags else shape
        for key, inner in value.items():
            yield from strings(inner, f"{here}.{key if key.isidentifier() else '*'}")
    elif isinstance(value, list):
        for inner in value:
            yield from strings(inner, shape)
    elif isinstance(value, str):
        try:
            opened = json.loads(value) if value.startswith("{") else None
        except ValueError:
            opened = None
        tag = re.match(r"\s*<[\w-]+", value)
        yield from strings(opened, shape) if opened else [(shape + (tag[0] if tag else ""), value)]


def kept_text(ask: Ask) -> Iterator[str]:
    for session in ask("session", "list", "--limit", "1000000")["sessions"]:
        shown = ask("session", "show", session["session"])
        for turn in {text for _, text in strings(shown, "") if re.fullmatch(r"fs-\w{32}", text)}:
            page, has_more = 1, True
            while has_more:
                (reply,) = ask("show", turn, "--page", str(page))["feedstocks"]
                yield from (text for _, text in strings(reply["events"], ""))
                page, has_more = page + 1, reply["has_more"]


def kept_runs(logs: Path, program: Path) -> set[Run]:
    with tempfile.TemporaryDirectory() as home:
        for folder in logs.glob(".*"):
            if folder.name not in (".config", ".local"):
                (Path(home) / folder.name).symlink_to(folder)

        def ask(*args: str) -> Any:
            environment = {"HOME": home, "PATH": "/usr/bin:/bin"}
            return json.loads(subprocess.check_output([program, *args, "--json"], env=environment))

        try:
            ask("sync", "--all")
            return {run for text in kept_text(ask) for run in runs(text)}
        finally:
            ask("daemon", "stop")


def records(logs: Path) -> Iterator[object]:
    for path in logs.rglob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            try:
                yield json.loads(line)
            except ValueError:
                continue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder laid out like a home")
    parser.add_argument("--stillroom", type=Path, default=Path("target/release/stillroom"))
    args = parser.parse_args()
    kept = kept_runs(args.logs.resolve(), args.stillroom.resolve())

    shapes: defaultdict[str, Shape] = defaultdict(Shape)
    for record in records(args.logs):
        for name, text in strings(record, ""):
            if found := [run in kept for run in runs(text[:4000])]:
                shapes[name].texts += 1
                if not any(found):
                    shapes[name].lost += 1
                    shapes[name].example = " ".join(text.split())[:100]
    for name, shape in sorted(shapes.items()):
        if shape.lost:
            print(f"{shape.lost:6} of {shape.texts:<6} {name}\n{'':17}{shape.example}")


if __name__ == "__main__":
    main()
