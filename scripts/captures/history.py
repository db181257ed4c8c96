"""Months of made-up work around the sample's claims, so that the charts have something to show."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from sample import NOW, append, claude_turn, new_id
from scratch import Scratch

FILES = {
    "ledgerline": ["src/money.rs", "src/invoice.rs", "src/period.rs", "src/import/bank.rs"],
    "shopfront": ["app/checkout/form.tsx", "app/search/index.ts", "app/layout.tsx"],
    "tidewatch": ["tidewatch/feed.py", "tidewatch/store.py"],
}
SKILLS = {"review": 9, "release-notes": 4, "db-migrate": 2}
STAGES = {"draft": 21_000, "extract": 14_000, "brew": 6_000, "distill": 4_000}


def fill(scratch: Scratch, approved: list[str]) -> None:
    dice, rows = random.Random(2), []
    for days in range(290):
        at = NOW - timedelta(days=days)
        is_off = dice.random() < (0.75 if at.weekday() >= 5 else 0.12) and days > 0
        for _ in range(0 if is_off else dice.randint(1, 3 + (290 - days) // 40)):
            name = dice.choices(list(FILES), [5, 3, 2])[0]
            folder, file = scratch.home / "src" / name, min(dice.choices(FILES[name], k=2), key=FILES[name].index)
            turn = claude_turn if dice.random() < 0.7 else codex_turn
            turn(scratch.home, dice, folder, at, f"Tidy {file}.", "Tidied.", [file])
            if dice.random() < 0.15:
                skill = dice.choices(list(SKILLS), list(SKILLS.values()))[0]
                rows.append({"time": f"{at:%Y-%m-%d %H:%M}", "workspace": str(folder), "msg": "used a skill", "invoked_skill": skill})
    append(scratch.home / f".llm/ag-ledger/data/ledger-{NOW:%Y-%m-%d}.md", "".join(json.dumps(row) + "\n" for row in rows))
    scratch.run(scratch.client, "sync")
    record_use(scratch.home, dice, approved)


def record_use(home: Path, dice: random.Random, approved: list[str]) -> None:
    """Spend and injections of past days can only be written down, not played."""
    with closing(sqlite3.connect(home / ".local/state/stillroom/durable.sqlite")) as database, database:
        for days in range(3):
            day = (NOW - timedelta(days=days)).astimezone().date().isoformat()
            spent = [(day, stage, 3, round(tokens * dice.uniform(0.5, 1.5))) for stage, tokens in STAGES.items()]
            database.executemany("INSERT INTO spend VALUES (?, ?, ?, ?)", spent)
        now = int(NOW.timestamp())
        counts = [(claim, now // 86_400, dice.randint(20, 140), now * 10**9) for claim in approved]
        database.executemany("INSERT INTO claim_injections VALUES (?, ?, ?, ?)", counts)


def codex_turn(home: Path, dice: random.Random, folder: Path, at: datetime, user: str, answer: str, files: list[str]) -> None:
    session, changes = new_id(dice), {str(folder / file): {"type": "update"} for file in files}
    records = [
        ("session_meta", {"id": session, "timestamp": at.isoformat(), "cwd": str(folder), "source": "cli"}),
        ("event_msg", {"type": "task_started", "turn_id": new_id(dice)}),
        ("event_msg", {"type": "user_message", "message": user}),
        ("event_msg", {"type": "patch_apply_end", "call_id": new_id(dice), "success": True, "changes": changes}),
        ("event_msg", {"type": "agent_message", "message": answer, "phase": "final_answer"}),
        ("event_msg", {"type": "task_complete"}),
    ]
    lines = (json.dumps({"timestamp": at.isoformat(), "type": kind, "payload": payload}) + "\n" for kind, payload in records)
    append(home / f".codex/sessions/{at:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session}.jsonl", "".join(lines))
