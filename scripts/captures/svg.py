"""Draws what `tmux capture-pane -e` prints as a terminal window."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from xml.sax.saxutils import escape

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, PADDING, TITLE_BAR = 8.4, 19, 14, 14, 36
BACKGROUND, FOREGROUND, EDGE = "#15181e", "#d5dae3", "#333945"
PALETTE = ["#15181e", "#ee7f86", "#94cf8b", "#e8c778", "#7fb2f0", "#c79bf0", "#6ccbd6", "#d5dae3"]
FONTS = "ui-monospace, 'SF Mono', Menlo, 'DejaVu Sans Mono', Consolas, monospace"
FLAGS = {1: "bold", 2: "dim", 4: "underline", 9: "line-through"}
ENDS = {22: {"bold", "dim"}, 24: {"underline"}, 29: {"line-through"}}
# Fonts leave seams in these, so they are drawn: left, top, width and height, as parts of a cell.
SHAPES: dict[str, tuple[float, float, float, float]] = {
    "─": (0, 0.48, 1, 0.05),
    "━": (0, 0.44, 1, 0.13),
    "│": (0.44, 0, 0.12, 1),
    "▌": (0, 0, 0.4, 1),
    **dict.fromkeys("░▒▓█", (0, 0, 1, 1)),
}
OPACITIES = {"░": 0.25, "▒": 0.5, "▓": 0.75}

# A colour and flags; a column, a character and its style.
Style = tuple[str, frozenset[str]]
Cell = tuple[int, str, Style]


def render(screen: str, columns: int, title: str) -> str:
    rows = list(cells(screen.rstrip("\n")))
    width, height = columns * CELL_WIDTH + 2 * PADDING, len(rows) * CELL_HEIGHT + TITLE_BAR + PADDING
    parts = [
        (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height}" width="{width:g}" '
        f'font-family="{FONTS}" font-size="{FONT_SIZE}" xml:space="preserve" style="white-space:pre">'),
        f'<rect x=".5" y=".5" width="{width - 1:g}" height="{height - 1}" rx="9" fill="{BACKGROUND}" stroke="{EDGE}"/>',
        *(f'<circle cx="{22 + 18 * n}" cy="18" r="5.5" fill="{EDGE}"/>' for n in range(3)),
        f'<text x="{width / 2:g}" y="22" text-anchor="middle" font-size="12" fill="{FOREGROUND}" opacity=".45">{escape(title)}</text>',
    ]
    for number, row in enumerate(rows):
        for (style, glyph), run in groupby(row, lambda cell: (cell[2], cell[1] if cell[1] in SHAPES else None)):
            parts.extend(draw(list(run), TITLE_BAR + number * CELL_HEIGHT, style, glyph))
    return "\n".join([*parts, "</svg>\n"])


def cells(screen: str) -> Iterator[list[Cell]]:
    """The cells of each row."""
    style: Style = (FOREGROUND, frozenset())
    for line in screen.split("\n"):
        row, column = [], 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                row.append((column, character, style))
                column += 2 if unicodedata.east_asian_width(character) in "WF" else 1
            else:
                style = restyle(style, codes)
        yield row


def restyle(style: Style, codes: str) -> Style:
    colour, flags = style
    numbers = iter(int(code or 0) for code in codes.split(";"))
    for number in numbers:
        if number == 0:
            colour, flags = FOREGROUND, frozenset()
        elif number == 39:
            colour = FOREGROUND
        elif number == 38:
            colour = PALETTE[[next(numbers), next(numbers)][1] % 8]
        elif 30 <= number <= 37 or 90 <= number <= 97:
            colour = PALETTE[number % 10]
        elif number in FLAGS:
            flags |= {FLAGS[number]}
        else:
            flags -= ENDS.get(number, set())
    return colour, flags


def draw(run: list[Cell], top: int, style: Style, glyph: str | None) -> Iterator[str]:
    colour, flags = style
    lefts = [PADDING + column * CELL_WIDTH for column, _, _ in run]
    opacity = 0.55 if "dim" in flags else OPACITIES.get(glyph or "")
    paint = f'fill="{colour}"' + (f' opacity="{opacity}"' if opacity else "")

    def bar(left: float, above: float, width: float, height: float) -> str:
        x, y = lefts[0] + left * CELL_WIDTH, top + above * CELL_HEIGHT
        return f'<rect x="{x:g}" y="{y:g}" width="{(len(run) - 1 + width) * CELL_WIDTH:g}" height="{height * CELL_HEIGHT:g}" {paint}/>'

    if glyph:
        yield bar(*SHAPES[glyph])
        return
    weight = ' font-weight="bold"' if "bold" in flags else ""
    # Each stretch of words is pinned to its cells, whatever font the viewer has.
    for words in re.finditer(r"\S+(?: \S+)*", "".join(character for _, character, _ in run)):
        left, length = lefts[words.start()], lefts[words.end() - 1] - lefts[words.start()] + CELL_WIDTH
        yield f'<text x="{left:g}" y="{top + 14}" textLength="{length:g}" {paint}{weight}>{escape(words[0])}</text>'
    for flag, above in [("underline", 0.88), ("line-through", 0.5)]:
        if flag in flags:
            yield bar(0, above, 1, 0.05)
