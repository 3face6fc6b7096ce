"""Render speed ratios as a bar chart, with one panel per output type."""

from html import escape

LEFT, TOP, PANEL_WIDTH, GAP, ROW_HEIGHT = 140, 68, 280, 30, 20
COLORS = ("#1f5fa8", "#9dbfe3")
TITLES = {"surfaces": "Words", "tagged": "Words and parts of speech"}


def render_svg(job, series_names, ratios):
    """Return SVG. `ratios[output][label]` has one ratio for each of `series_names`."""
    labels = list(ratios["surfaces"])
    max_ratio = int(max(max(pair) for panel in ratios.values() for pair in panel.values())) + 1
    bottom = TOP + ROW_HEIGHT * len(labels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + 2 * (PANEL_WIDTH + GAP)}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="20" font-size="14">Speed on {job}, as a multiple of the fastest peer '
        "on one thread</text>",
    ]
    for index, label in enumerate(series_names):
        x = LEFT + 160 * index
        parts.append(f'<rect x="{x}" y="30" width="10" height="10" fill="{COLORS[index]}"/>')
        parts.append(f'<text x="{x + 14}" y="39">{label}</text>')
    for position, label in enumerate(labels):
        y = TOP + ROW_HEIGHT * position + 12
        parts.append(f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(label)}</text>')
    for position, (output, title) in enumerate(TITLES.items()):
        parts += _render_panel(
            LEFT + position * (PANEL_WIDTH + GAP), title, ratios[output].values(), max_ratio
        )
    return "\n".join([*parts, "</svg>", ""])


def _render_panel(left, title, pairs, max_ratio):
    pixels_per_unit, bottom = PANEL_WIDTH / max_ratio, TOP + ROW_HEIGHT * len(pairs)
    yield f'<text x="{left}" y="{TOP - 9}" font-weight="bold">{title}</text>'
    for position, pair in enumerate(pairs):
        y = TOP + ROW_HEIGHT * position
        for index, value in enumerate(pair):
            height, width = 16 // len(pair), value * pixels_per_unit
            bar = f'x="{left}" y="{y + height * index}" width="{width:.0f}" height="{height}"'
            yield f'<rect {bar} fill="{COLORS[index]}"/>'
        x = left + max(pair) * pixels_per_unit + 4
        yield f'<text x="{x:.0f}" y="{y + 8}" font-size="10">{pair[0]:.1f}</text>'
    for tick in range(max_ratio + 1):
        x, opacity = left + tick * pixels_per_unit, 1 if tick == 1 else 0.12
        yield f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="black" opacity="{opacity}"/>'
        yield f'<text x="{x:.0f}" y="{bottom + 14}" text-anchor="middle">{tick}×</text>'
