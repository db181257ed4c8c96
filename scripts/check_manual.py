#!/usr/bin/env python3
"""Holds the manual against itself and against the binaries.

    scripts/check_manual.py CLIENT

CLIENT is a `stillroom` with its `stillroomd` beside it. They run in a scratch home. This fails on:

- a relative link or an anchor that leads nowhere;
- a command that `--help` lists and the manual does not name;
- a `stillroom …` in the manual's code whose command or flag does not exist;
- a config key that the daemon accepts and docs/configuration.md does not name.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[1]
CONFIGURATION = ROOT / "docs/configuration.md"
# It may name commands that are gone, and its naming a command does not document it.
CHANGELOG = ROOT / "CHANGELOG.md"

FENCE = re.compile(r"^ *(`{3,})(\w*)\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)
SPAN = re.compile(r"(`+)(.+?)\1")
LINK = re.compile(r"\]\(([^)\s]+)\)")
# A call starts a line, or follows a prompt, a pipe or the like, and runs to the next of those or a comment.
CALL = re.compile(r"(?:^|[|;&(]|\$ |-- )\s*(?:\w+=\S+ )*stillroom +((?:(?! #| \||[;&)>]).)*)", re.MULTILINE)
QUOTED = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")
FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
NAME = re.compile(r"[a-z][a-z-]*")


@dataclass
class Page:
    path: Path
    prose: str
    spans: list[str]
    shell_blocks: list[str]

    @staticmethod
    def read(path: Path) -> "Page":
        text = path.read_text(encoding="utf-8")
        prose = FENCE.sub("", text)
        blocks = [block.replace("\\\n", " ") for _, language, block in FENCE.findall(text) if language in ("sh", "bash", "console")]
        return Page(path, prose, [span for _, span in SPAN.findall(prose)], blocks)

    def anchors(self) -> set[str]:
        """As GitHub makes them: a repeated heading gets a number."""
        headings = (LINK.sub("", heading) for heading in re.findall(r"^#+ (.*)", self.prose, re.MULTILINE))
        slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
        return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}

    def calls(self) -> Iterator[str]:
        """What follows each `stillroom` in the page's code."""
        for code in self.spans + self.shell_blocks:
            yield from (call.strip() for call in CALL.findall(QUOTED.sub("TEXT", code)))

    def fault(self, what: str) -> str:
        return f"{self.path.relative_to(ROOT)}: {what}"


@dataclass
class Command:
    # For each flag, whether it takes a value.
    flags: dict[str, bool] = field(default_factory=dict)
    subcommands: dict[str, "Command"] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    takes_words: bool = False

    def paths(self) -> Iterator[tuple[str, ...]]:
        for name, command in self.subcommands.items():
            yield (name,)
            yield from ((name, *rest) for rest in command.paths())


@dataclass
class Client:
    program: Path
    home: Path

    def run(self, *arguments: str) -> str:
        environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        command = [str(self.program), *arguments]
        done = subprocess.run(command, cwd=self.home, env=environment, capture_output=True, encoding="utf-8", timeout=120, check=False)
        if done.returncode:
            sys.exit(f"stillroom {' '.join(arguments)} failed: {done.stderr}")
        return done.stdout

    def command(self, *path: str) -> Command:
        """Reads a command's help, and that of each command below it."""
        command = Command()
        for heading, body in re.findall(r"^(\S.*):\n((?: .*\n|\n)*)", self.run(*path, "--help"), re.MULTILINE):
            if heading == "Arguments":
                command.takes_words = True
            for row, value, rest in re.findall(r"^ {2,6}(-\w, --\S+|--?\S+)( \[?<)?(.*(?:\n {7}.*)*)", body, re.MULTILINE):
                aliases = re.findall(r"\[alias(?:es)?:([^]]*)]", rest)
                command.flags |= dict.fromkeys(FLAG.findall(" ".join([row, *aliases])), bool(value))
            if heading.startswith("Example"):
                continue
            for name, rest in re.findall(r"^  ([a-z][a-z-]*)  (.*(?:\n {3}.*)*)", body, re.MULTILINE):
                if name != "help":
                    command.subcommands[name] = self.command(*path, name)
                    command.aliases |= dict.fromkeys(re.findall(r"\[alias:\s+(\S+)]", rest), name)
        return command

    def keys_beside(self, config: str) -> list[str]:
        """The keys that the daemon offers in place of the unknown key in `config`."""
        path = self.home / ".config/stillroom/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(config, encoding="utf-8")
        warnings = "\n".join(warning["message"] for warning in json.loads(self.run("status"))["warnings"])
        offered = re.search(r"unknown field `unknown`, expected (.*)", warnings)
        return re.findall(r"`(\w+)`", offered[1]) if offered else []

    def config_keys(self) -> Iterator[tuple[str, str]]:
        """Each key with its table, which is empty at the top."""
        names = self.keys_beside("unknown = 1")
        if not names:
            sys.exit("stillroom status no longer lists the keys that a config may have.")
        for name in names:
            keys = self.keys_beside(f"[{name}]\nunknown = 1") or self.keys_beside(f"[[{name}]]\nunknown = 1")
            yield from [(name, key) for key in keys] or [("", name)]


def broken_links(page: Page) -> Iterator[str]:
    for link in LINK.findall(SPAN.sub("", page.prose)):
        if re.match(r"\w+:", link):
            continue
        file, _, anchor = unquote(link).partition("#")
        target = page.path.parent / file if file else page.path
        if not target.exists():
            yield page.fault(f"the link {link} leads to no file")
        elif anchor and target.suffix == ".md" and anchor not in Page.read(target).anchors():
            yield page.fault(f"the link {link} leads to no heading")


def unknown_word(call: str, command: Command) -> str | None:
    """The first word of a call that the client would refuse. Placeholders, such as COMMAND, pass."""
    words = iter(call.replace("[", " ").replace("]", " ").split())
    for word in words:
        if word == "--":
            break
        if flag := FLAG.match(word):
            if flag[0] not in command.flags:
                return flag[0]
            if command.flags[flag[0]] and command.subcommands and "=" not in word:
                next(words, None)
        elif below := command.subcommands.get(command.aliases.get(word, word)):
            command = below
        elif command.subcommands and not command.takes_words:
            return word if NAME.fullmatch(word) and word != "help" else None
    return None


def wrong_calls(page: Page, top: Command) -> Iterator[str]:
    for call in page.calls():
        if word := unknown_word(call, top):
            yield page.fault(f"`stillroom {call}`: there is no {word}")


def unnamed_commands(pages: list[Page], top: Command) -> Iterator[str]:
    """A command is named by its whole path, or by the end of it on a page that names its parent."""
    mentions = [[re.findall(r"[\w-]+", code) for code in [*page.spans, *page.calls()]] for page in pages]

    def names(page: list[list[str]], path: tuple[str, ...]) -> bool:
        ends = (start for start in range(len(path)) if any(tuple(words[: len(path) - start]) == path[start:] for words in page))
        return any(start == 0 or names(page, path[:start]) for start in ends)

    for path in top.paths():
        if not any(names(page, path) for page in mentions):
            yield f"the manual does not name `stillroom {' '.join(path)}`"


def unnamed_keys(page: Page, client: Client) -> Iterator[str]:
    """A key is named in full, or on a line that names its table, as in "`llm.brew_model`, `distill_model`"."""
    lines = [set(re.findall(r"\w+", " ".join(span for _, span in SPAN.findall(line)))) for line in page.prose.splitlines()]
    for table, key in client.config_keys():
        parts = [table, key] if table else [key]
        if not any(words.issuperset(parts) for words in lines):
            yield page.fault(f"the key {'.'.join(parts)} is missing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("client", type=Path)
    program: Path = parser.parse_args().client.resolve()
    if not program.is_file():
        sys.exit(f"{program} does not exist. Run: cargo build")
    pages = [Page.read(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])]
    manual = [page for page in pages if page.path != CHANGELOG]
    usage_notes = Page.read(ROOT / "client/setup/usage.md")

    faults = [fault for page in pages for fault in broken_links(page)]
    with tempfile.TemporaryDirectory() as home:
        client = Client(program, Path(home))
        try:
            top = client.command()
            faults += unnamed_keys(Page.read(CONFIGURATION), client)
        finally:
            client.run("daemon", "stop")
    faults += (fault for page in [*manual, usage_notes] for fault in wrong_calls(page, top))
    faults += unnamed_commands(manual, top)
    if faults:
        sys.exit("\n".join(faults))
    print(f"The manual holds: {len(pages)} pages, {len(list(top.paths()))} commands.")


if __name__ == "__main__":
    main()
