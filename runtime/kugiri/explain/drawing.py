"""Render paths as a Graphviz graph, with one node per word and one edge per connection."""

from collections.abc import Sequence
from itertools import pairwise

from kugiri.explain.display import escape_unprintable
from kugiri.explain.paths import Path, Step
from kugiri.explain.report import format_surface, format_tag, get_step_key
from kugiri_formats.errors import KugiriError

_BEST_STYLE = 'color="#1a5fb4", penwidth=2'
_REQUESTED_STYLE = 'color="#c64600", penwidth=2'
_ALTERNATIVE_STYLE = 'color="#9a9996"'
_FILL_COLORS = {_BEST_STYLE: "#dbe9fb", _REQUESTED_STYLE: "#ffe6d1", _ALTERNATIVE_STYLE: "white"}
_FONT = 'fontname="Noto Sans CJK JP,sans-serif"'


class DrawingError(KugiriError):
    """Graphviz is not installed, or it failed."""


def to_dot(best: Path, requested: Sequence[Path], rivals: Sequence[Path]) -> str:
    """Return DOT source in which the best path is a vertical line.

    Each other node shows the cost gap between the best path through it and the overall best path.
    """
    node_attributes = {"BOS": _format_node_attributes("BOS", _BEST_STYLE)}
    edge_attributes: dict[tuple[str, str], str] = {}
    styled_paths = [(best, _BEST_STYLE)]
    styled_paths += [(path, _REQUESTED_STYLE) for path in requested]
    styled_paths += [(path, _ALTERNATIVE_STYLE) for path in rivals]
    cost_gaps: dict[str, int] = {}
    for path, _ in sorted(styled_paths, key=lambda pair: -pair[0].cost):
        cost_gaps |= dict.fromkeys(map(_format_node_id, path.steps), path.cost - best.cost)
    for path, style in styled_paths:
        nodes = ["BOS", *map(_format_node_id, path.steps)]
        for step, (left, right) in zip(path.steps, pairwise(nodes), strict=True):
            cost_gap = None if path is best else cost_gaps[right]
            node_attributes.setdefault(
                right, _format_node_attributes(_format_label(step, cost_gap), style)
            )
            weight = 100 if path is best else 1
            attributes = f'label=" {step.connection_cost} ", weight={weight}, {style}'
            edge_attributes.setdefault((left, right), attributes)
    return "\n".join(
        [
            "digraph lattice {",
            f"  graph [{_FONT}, pad=0.1, ranksep=0.15, nodesep=0.3, labelloc=t, "
            f'label="best path: cost {best.cost}"]',
            f'  node [{_FONT}, shape=box, style="rounded,filled", height=0.3, margin="0.1,0.07"]',
            f"  edge [{_FONT}, fontsize=10, arrowsize=0.6]",
            *(f"  {node} [{attributes}]" for node, attributes in node_attributes.items()),
            *(
                f"  {left} -> {right} [{attributes}]"
                for (left, right), attributes in edge_attributes.items()
            ),
            "}\n",
        ]
    )


def _format_node_id(step: Step) -> str:
    return "n" + "_".join(map(str, get_step_key(step))).replace("-1", "EOS")


def _format_node_attributes(label: str, style: str) -> str:
    return f'label=<{label}>, {style}, fillcolor="{_FILL_COLORS[style]}"'


def _format_label(step: Step, cost_gap: int | None) -> str:
    if not step.surface:
        return "EOS"
    notes = [f"cost {step.word_cost}"]
    notes += [f"penalty {step.penalty}"] if step.penalty else []
    notes += [] if cost_gap is None else [f"loses by {cost_gap}"]
    caption = f"{_escape_label(format_tag(step))}<br/>{', '.join(notes)}"
    return f'{_escape_label(format_surface(step))}<br/><font point-size="9">{caption}</font>'


def _escape_label(text: str) -> str:
    """Escape `text` for an HTML-like label, in which Graphviz still expands \\N and similar."""
    from html import escape

    return escape(escape_unprintable(text)).replace("\\", "\\\\").replace("]", "&#93;")


def render_dot(dot: str, image_format: str) -> bytes:
    """Run Graphviz on the source `dot` and return the image, or raise DrawingError."""
    import subprocess

    try:
        process = subprocess.run(
            ["dot", f"-T{image_format}"], input=dot.encode(), capture_output=True
        )
    except FileNotFoundError:
        raise DrawingError(
            f"drawing {image_format} needs Graphviz's `dot` on the PATH; install Graphviz, "
            "or use the dot format"
        ) from None
    if process.returncode:
        raise DrawingError(f"Graphviz failed: {process.stderr.decode(errors='replace').strip()}")
    return process.stdout
