"""Sample data, all of it made up: a few repositories, their session logs, and claims drawn from them."""

import hashlib
import json
import random
import tomllib
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from scratch import Scratch

SAMPLE = tomllib.loads((Path(__file__).parent / "sample.toml").read_text(encoding="utf-8"))
NOW = datetime.now(UTC)


def fill(scratch: Scratch) -> list[str]:
    """Returns the ids of the approved claims."""
    home, dice = scratch.home, random.Random(1)
    vault = home / ".local/share/stillroom/vault"
    for name in {claim["subject"] for claim in SAMPLE["claim"]} - {"global"}:
        scratch.run("git", "init", "--quiet", f"src/{name}")
        append(vault / f"masters/subjects/{name}.md", f'---\naliases: ["{home}/src/{name}"]\ndocuments: [decisions]\n---\n')
    append(vault / "masters/subjects/global.md", '---\naliases: ["*"]\n---\n')
    ids = [f"kn-{new_id(dice)}" for _ in SAMPLE["claim"]]
    for number, claim in enumerate(SAMPLE["claim"]):
        at, files = NOW - timedelta(hours=claim["hours_ago"]), claim.get("files", [])
        folder = home / "src" / claim["subject"].replace("global", "notes")
        for file in files:
            append(folder / file, "")
        user = claim["user"].replace("«", "").replace("»", "")
        turn = claude_turn(home, dice, folder, at, user, claim["agent"], files)
        append(vault / f"knowledge/{ids[number]}.md", note(claim, at, turn, ids[number - 1]))
    return [id for id, claim in zip(ids, SAMPLE["claim"], strict=True) if claim.get("approved")]


def note(claim: dict[str, Any], at: datetime, turn: str, previous: str) -> str:
    keys = {"created": at.isoformat(), "type": claim["type"], "feedstocks": [turn], "approved": claim.get("approved", False)}
    keys |= {"subject": claim["subject"], "organized_at": at.isoformat()}
    if claim.get("replaces_previous"):
        keys["supersedes"] = [previous]
    quote = claim["user"].partition("«")[2].partition("»")[0]
    files = "".join(f"\n- `{file}`" for file in claim.get("files", []))
    front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
    evidence = f"> {quote}\n\nSaid by the user in [[{turn}]]." + (f" Files edited:\n{files}" if files else "")
    return f"---\n{front}---\n\n## Claim\n\n{claim['claim']}\n\n## Rationale\n\n{claim['reason']}\n\n## Evidence\n\n{evidence}\n"


def claude_turn(home: Path, dice: random.Random, folder: Path, at: datetime, user: str, answer: str, files: list[str]) -> str:
    """Adds a turn to the day's Claude Code session in `folder`, and returns the turn's id."""
    session = new_id(random.Random(f"{folder.name} {at.date()}"))
    records: list[dict[str, object]] = []

    def say(role: str, content: object, **more: str) -> None:
        message = {"role": role, "content": content, **more}
        place = {"sessionId": session, "cwd": str(folder), "timestamp": at.isoformat()}
        records.append({"type": role, "uuid": new_id(dice), "message": message, **place})

    say("user", user)
    for file in files:
        call = new_id(dice)
        say("assistant", [{"type": "tool_use", "id": call, "name": "Edit", "input": {"file_path": str(folder / file)}}])
        say("user", [{"type": "tool_result", "tool_use_id": call, "content": "ok"}])
    say("assistant", [{"type": "text", "text": answer}], stop_reason="end_turn")
    append(home / f".claude/projects/{folder.name}/{session}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    key = f"knowbrew-feedstock-v1\0claude\0{session}\0{records[0]['uuid']}"
    return "fs-" + hashlib.sha256(key.encode()).hexdigest()[:32]


def new_id(dice: random.Random) -> str:
    return str(uuid.UUID(int=dice.getrandbits(128), version=4))


def append(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(text)
