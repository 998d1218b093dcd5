"""Figures as a Markdown table: median (least-most), and the ratio to a baseline's median."""

from statistics import median


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cell(values, baseline):
    if not values:
        return ""
    text = number(median(values))
    if min(values) != max(values):
        text += f" ({number(min(values))}-{number(max(values))})"
    if baseline and values is not baseline and median(baseline) > 0:
        text += f" {number(median(values) / median(baseline))}x"
    return text


class Table:
    def __init__(self):
        self.rows = {}
        self.columns = {}  # each with the name of its baseline

    def add(self, row, column, value, baseline):
        self.columns[column] = baseline
        self.rows.setdefault(row, {}).setdefault(column, []).append(value)

    def __str__(self):
        lines = [["Measure", *self.columns]]
        for row, cells in self.rows.items():
            texts = (cell(cells.get(name), cells.get(base)) for name, base in self.columns.items())
            lines.append([row, *texts])
        widths = [max(map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
