"""Draw recall against latency as SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

_WIDTH, _HEIGHT = 800, 460
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 740, 56, 400
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ["#0072b2", "#56b4e9", "#009e73", "#cc79a7", "#e69f00", "#d55e00", "#000000"]


@dataclass(frozen=True)
class Point:
    system: str
    label: str
    milliseconds: float
    recall: float


class _Axes:
    def __init__(self, points: Sequence[Point]) -> None:
        logs = [math.log10(point.milliseconds) for point in points]
        tenths = [point.recall * 10 for point in points]
        self.decades = range(math.floor(min(logs)), math.ceil(max(logs)) + 1)
        self.tenths = range(math.floor(min(tenths) - 0.2), math.ceil(max(tenths) + 0.2) + 1)

    def x(self, milliseconds: float) -> int:
        share = (math.log10(milliseconds) - self.decades[0]) / (len(self.decades) - 1)
        return round(_LEFT + share * (_RIGHT - _LEFT))

    def y(self, recall: float) -> int:
        share = (recall * 10 - self.tenths[0]) / (len(self.tenths) - 1)
        return round(_BOTTOM - share * (_BOTTOM - _TOP))

    def grid(self) -> Iterator[str]:
        for decade in self.decades:
            x = self.x(10**decade)
            yield f'<path d="M{x} {_TOP}V{_BOTTOM}" stroke="#ddd"/>'
            yield _text(x, _BOTTOM + 20, f"{10**decade:,}", "middle")
        for tenth in self.tenths:
            y = self.y(tenth / 10)
            yield f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="#ddd"/>'
            yield _text(_LEFT - 8, y + 4, f"{tenth / 10:.1f}", "end")


def draw(points: Sequence[Point], turns: int) -> str:
    """A line joins the modes of one system."""
    axes = _Axes(points)
    dots = [(axes.x(point.milliseconds), axes.y(point.recall)) for point in points]
    title = f"recall@10 on LoCoMo's questions, among {turns:,} turns"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<g font-size="16" font-weight="bold">{_text(_LEFT, 32, title, "start")}</g>',
        *axes.grid(),
        _text(_WIDTH // 2, _BOTTOM + 46, "Median time of a question, ms (log scale)", "middle"),
    ]
    for colour, (_, group) in zip(_COLOURS, groupby(points, lambda p: p.system), strict=False):
        places = [(axes.x(point.milliseconds), axes.y(point.recall), point) for point in group]
        line = " ".join(f"{x},{y}" for x, y, _ in places)
        parts.append(f'<polyline points="{line}" stroke="{colour}" opacity="0.5" fill="none"/>')
        for x, y, point in places:
            parts.append(f'<circle cx="{x}" cy="{y}" r="6" fill="{colour}"/>')
            parts.append(_label(point, x, y, dots))
    return "\n".join([*parts, "</svg>\n"])


def _label(point: Point, x: int, y: int, dots: Sequence[tuple[int, int]]) -> str:
    """To the right of its dot, unless it would meet another dot or the edge there."""
    words = point.label
    end = x + 10 + 6 * len(words)
    if end > _WIDTH or any(x < across < end and abs(down - y) < 12 for across, down in dots):
        return _text(x - 10, y + 4, words, "end")
    return _text(x + 10, y + 4, words, "start")


def _text(x: int, y: int, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
