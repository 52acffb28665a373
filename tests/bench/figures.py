"""Measures as Markdown tables, and as a chart."""

import re
from html import escape

from measures import REEVE, Measure

TABLE = re.compile(r"(<!-- bench: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def amount(value: float | None, unit: str) -> str:
    return "" if value is None else f"{number(value)}{'' if unit.startswith('/') else ' '}{unit}".strip()


def peers_of(ours: Measure, measures: list[Measure]) -> list[Measure]:
    return [each for each in measures if each.who != REEVE and (each.table, each.title) == (ours.table, ours.title)]


def goal(measure: Measure, value: float | None) -> str:
    return amount(value, measure.unit) + ("" if measure.meets(value) else " (missed)")


def row(measure: Measure, ours: Measure) -> dict[str, str]:
    samples = measure.samples
    cells = {
        "Measure": measure.title,
        "Median": amount(measure.median, measure.unit),
        "Range (samples)": f"{number(min(samples))} to {number(max(samples))} ({len(samples)})" * (len(samples) > 1),
        "Times Reeve's": "",
        "Floor": goal(measure, measure.floor),
        "Aim": goal(measure, measure.aim),
    }
    if measure is not ours:
        cells |= {"Measure": f"&emsp;{measure.who}", "Times Reeve's": number(measure.median / ours.median)}
    return cells


def table(name: str, measures: list[Measure]) -> str:
    ours = [each for each in measures if each.table == name and each.who == REEVE]
    rows = [row(each, own) for own in ours for each in [own, *peers_of(own, measures)]]
    columns = [column for column in rows[0] if any(cells[column] for cells in rows)]
    lines = [columns, ["---"] * len(columns), *([cells[column] for column in columns] for cells in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(measures: list[Measure]) -> dict[str, str]:
    return {name: table(name, measures) for name in dict.fromkeys(each.table for each in measures)}


def fill(page: str, texts: dict[str, str]) -> str:
    """Put each text between its marks in the page. Marks that have no text keep what they hold."""
    return TABLE.sub(lambda mark: mark[1] + texts[mark[2]] + mark[3] if mark[2] in texts else mark[0], page)


def chart(measures: list[Measure]) -> str:
    """A group of bars for each headline: Reeve beside its peers, or else beside its floor. Each has its own scale."""
    left, longest, step = 130, 440, 20
    shapes, y = [], 8
    for ours in (each for each in measures if each.headline and each.who == REEVE):
        bars = [(each.who, each.median) for each in [ours, *peers_of(ours, measures)]]
        if len(bars) == 1 and ours.floor is not None:
            bars.append(("required", ours.floor))
        title = f"{ours.title.replace('`', '')} ({'more' if ours.more_is_better else 'less'} is better)"
        shapes.append(f'<text x="12" y="{y + step}" font-weight="bold">{escape(title)}</text>')
        y += step + 8
        for who, value in bars:
            width = max(1, round(longest * value / max(value for _, value in bars)))
            colour = "#176b87" if who == REEVE else "#bbb"
            shapes += [
                f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(who)}</text>',
                f'<rect x="{left}" y="{y}" width="{width}" height="15" fill="{colour}"/>',
                f'<text x="{left + width + 6}" y="{y + 12}">{escape(amount(value, ours.unit))}</text>',
            ]
            y += step
    size = f'width="{left + longest + 130}" height="{y + 12}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
