"""Format paths and their differences as plain text."""

from collections.abc import Sequence

from kugiri.explain.display import escape_unprintable, format_table
from kugiri.explain.paths import Path, Step

_COST_FIELDS = ("connection_cost", "word_cost", "penalty")


def format_surface(step: Step) -> str:
    """Return the surface, quoted if it consists of spaces, or "EOS"."""
    return (
        step.surface if step.surface.strip(" ") else f'"{step.surface}"' if step.surface else "EOS"
    )


def format_tag(step: Step) -> str:
    return f"{step.tag} ({step.source})" if step.source in ("user", "unknown") else step.tag


def format_path_table(title: str, path: Path) -> str:
    return _format_step_tables([(f"{title}: cost {path.cost}", path.steps)])


def format_rivals_table(best: Path, rivals: Sequence[Path]) -> str:
    def join_surfaces(steps: list[Step]) -> str:
        return " ".join(format_surface(step) for step in steps if step.surface)

    rows = [("rival", "in place of", "at", "loses by")]
    for path in rivals:
        differing_steps, cost_gap = find_differing_steps(path, best), path.cost - best.cost
        rows.append(
            (
                join_surfaces(differing_steps),
                join_surfaces(find_differing_steps(best, path)),
                str(differing_steps[0].start),
                str(cost_gap),
            )
        )
    return format_table(rows, numeric_columns=(2, 3))


def find_differing_steps(path: Path, other: Path) -> list[Step]:
    """Return the steps of `path` that are not in `other`."""
    other_keys = {get_step_key(step) for step in other.steps}
    return [step for step in path.steps if get_step_key(step) not in other_keys]


def get_step_key(step: Step) -> tuple[int, int, int]:
    return step.start, step.end, step.entry


def format_comparison(subject: str, best: Path, other: Path) -> str:
    """Return the cost gap of `other` by component, and both paths where they differ."""
    subject = escape_unprintable(subject)
    if not find_differing_steps(other, best):
        return f"{subject} is on the best path."
    cost_gap = other.cost - best.cost
    cost_deltas = {
        name: sum(getattr(s, cost) for s in other.steps) - sum(getattr(s, cost) for s in best.steps)
        for name, cost in zip(("connections", "word costs", "penalties"), _COST_FIELDS, strict=True)
    }
    breakdown = ", ".join(f"{name} {delta:+}" for name, delta in cost_deltas.items() if delta)
    summary = (
        f"{subject} loses by {cost_gap}: {breakdown}."
        if cost_gap
        else f"{subject} ties with the best path. A tie goes to the path whose last differing word "
        "is shorter, and then to the earlier dictionary row."
    )
    sections = [
        (f"Best path: cost {best.cost}", _get_diverging_steps(best, other)),
        (f"Other path: cost {other.cost}", _get_diverging_steps(other, best)),
    ]
    return f"{summary}\n\n{_format_step_tables(sections)}"


def _get_diverging_steps(path: Path, other: Path) -> list[Step]:
    """Return the steps from the first difference to the step where the paths finally rejoin."""
    differing_steps = set(find_differing_steps(path, other))
    indexes = [index for index, step in enumerate(path.steps) if step in differing_steps]
    return path.steps[indexes[0] : indexes[-1] + 2] if indexes else path.steps


def _format_step_tables(sections: Sequence[tuple[str, Sequence[Step]]]) -> str:
    """Format one titled table per section, with the same column widths in all of them."""
    has_penalty = any(step.penalty for _, steps in sections for step in steps)
    costs = (*_COST_FIELDS[: 2 + has_penalty], "total")
    header = ("word", "tag", *("connection", "cost", "penalty")[: 2 + has_penalty], "total")
    rows = []
    for _, steps in sections:
        rows.append(header)
        rows += [
            (format_surface(s), format_tag(s), *(str(getattr(s, c)) for c in costs)) for s in steps
        ]
    lines = iter(format_table(rows, numeric_columns=range(2, len(header))).split("\n"))
    return "\n\n".join(
        "\n".join([title, *(next(lines) for _ in range(len(steps) + 1))])
        for title, steps in sections
    )
