"""The bar chart of docs/performance.md."""

from html import escape

WIDTH, LEFT, RIGHT, TOP = 760, 210, 60, 72
BAR, GAP = 13, 10
COLOURS = ("#8fb4d4", "#25567f")
TITLE = "Cost of one ID, in empty function calls (shorter is better)"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def _bar(x: float, y: float, length: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="{BAR}" fill="{colour}"/>'


def draw(series: dict[str, dict[str, float]]) -> str:
    """One group of bars for each function, with a bar for each version that has it."""
    costs = {name: cost for bars in series.values() for name, cost in bars.items()}
    scale = (WIDTH - LEFT - RIGHT) / max(max(bars.values()) for bars in series.values())
    pitch = len(series) * (BAR + 1) + GAP
    bottom = TOP + len(costs) * pitch
    parts = [_text(16, 26, TITLE, 'font-size="16" font-weight="bold"')]
    for index, version in enumerate(series):
        parts.append(_bar(LEFT + index * 140, 42, BAR, COLOURS[index]))
        parts.append(_text(LEFT + index * 140 + 20, 53, version))
    for row, name in enumerate(sorted(costs, key=costs.__getitem__)):
        top = TOP + row * pitch
        parts.append(_text(LEFT - 10, top + (pitch - GAP) / 2 + 4, name, 'text-anchor="end"'))
        for index, bars in enumerate(series.values()):
            if name in bars:
                y, length = top + index * (BAR + 1), bars[name] * scale
                parts.append(_bar(LEFT, y, length, COLOURS[index]))
                parts.append(_text(LEFT + length + 5, y + 11, f"{bars[name]:.1f}"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 8}"'
            ' font-family="sans-serif" font-size="12" fill="#222">',
            f"<title>{TITLE}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
