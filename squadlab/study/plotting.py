"""The chart of solve rate against cost."""

import io
import math
from collections.abc import Iterable
from itertools import pairwise
from operator import itemgetter
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter
from matplotlib.transforms import Bbox

from squadlab.report.words import line
from squadlab.study.material import CHART_MARK

INK, FRONT, REST, RULE = "#1d2129", "#1a66cc", "#6b7280", "#e3e5e8"
_IN_THE_DARK = {
    INK: "#e6e8ec",
    FRONT: "#6fb0ff",
    REST: "#a3a8b3",
    RULE: "#33363c",
    "#ffffff": "#15171b",
}
_SPOTS = [(side, rise) for rise in (0, 8, -8, 16, -16) for side in (1, -1)]
"""Where a label may go, the best first: right or left of its point, and how far above it."""
_TEXT: dict[str, Any] = {"fontsize": 8, "va": "center", "parse_math": False}
_KEY_ROW_INCHES = 0.19


class Chart(Figure):
    """Shows in a notebook without pyplot, whose global state is the user's."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Marks a picture as a study's, so that saving it in the project makes no new trials."""
        if str(fname).lower().endswith((".png", ".svg")):
            options["metadata"] = {"Source": CHART_MARK} | (options.get("metadata") or {})
        super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def frontier(summary: pd.DataFrame) -> Figure:
    """Points carry their names if all have room. In a crowd they get numbers, and a key below."""
    rows = summary.dropna(subset=["cost", "solve_rate"]).sort_values("cost")
    names = [line(name, 60) for name in rows.index]
    figure, axes = _chart(rows, key_rows=0)
    if _label(axes, rows, names, _intervals(axes, rows)):
        return figure
    columns = 3 if max(map(len, names)) <= 36 else 2
    key_rows = math.ceil(len(rows) / columns)
    figure, axes = _chart(rows, key_rows)
    _label(axes, rows, map(str, range(1, len(rows) + 1)))
    for n, (name, ahead) in enumerate(zip(names, rows["on_frontier"], strict=True)):
        column, row = divmod(n, key_rows)
        x = 0.06 + 0.93 * column / columns
        y = (key_rows - row) * _KEY_ROW_INCHES / figure.get_figheight()
        figure.text(x, y, str(n + 1), ha="right", color=FRONT if ahead else REST, **_TEXT)
        figure.text(x + 0.008, y, name, color=INK if ahead else REST, **_TEXT)
    return figure


def _chart(rows: pd.DataFrame, key_rows: int) -> tuple[Figure, Axes]:
    below = 0.55 + (key_rows and key_rows + 1) * _KEY_ROW_INCHES
    height = below + 4.05
    figure = Chart(figsize=(9, height), dpi=100)
    FigureCanvasAgg(figure)
    figure.subplots_adjust(left=0.08, right=0.98, bottom=below / height, top=1 - 0.45 / height)
    axes = figure.add_subplot()
    front, rest = rows[rows["on_frontier"]], rows[~rows["on_frontier"]]
    axes.step(front["cost"], front["solve_rate"], where="post", color=FRONT, linewidth=1)
    _points(axes, rest, REST, "white", "Off the frontier")
    _points(axes, front, FRONT, FRONT, "On the frontier")
    _frame(axes, rows["cost"])
    return figure, axes


def svg(figure: Figure) -> str:
    """A picture that follows a dark theme. Shown as an image, it meets none of a page's styles."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "squadlab"}):
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(buffer := io.StringIO(), format="svg", transparent=True, metadata=blank)
    drawing = buffer.getvalue()
    for light, dark in _IN_THE_DARK.items():
        drawing = drawing.replace(f": {light}", f": light-dark({light}, {dark})")
    return drawing.replace("</style>", ":root{color-scheme: light dark}</style>", 1)


def _points(axes: Axes, rows: pd.DataFrame, colour: str, face: str, label: str) -> None:
    if len(rows):
        cost, low, high = rows["cost"], rows["solve_low"], rows["solve_high"]
        axes.vlines(cost, low, high, color=colour, alpha=0.3, linewidth=1.5)
        axes.scatter(
            cost, rows["solve_rate"], 36, facecolor=face, edgecolor=colour, label=label, zorder=3
        ).set_clip_on(False)


def _frame(axes: Axes, costs: "pd.Series[float]") -> None:
    spread = costs.max() / costs.min() if len(costs) and costs.min() > 0 else 1
    if spread > 5:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if spread < 500 else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xlim(costs.min() / spread**0.08, costs.max() * spread**0.15)
    else:
        axes.set_xlim(0, (costs.max() if costs.any() else 1) * 1.25)
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(ylim=(0, 1.04), axisbelow=True)
    axes.set_xlabel("Cost per case (log scale)" if spread > 5 else "Cost per case", color=REST)
    axes.set_ylabel("Solved, with 95% interval", color=REST)
    axes.grid(axis="y", color=RULE)
    axes.tick_params(which="both", length=0, labelcolor=REST, labelsize=9, pad=6)
    axes.spines[:].set_visible(False)
    if len(costs):
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1.04), "ncols": 2}
        axes.legend(frameon=False, labelcolor=REST, fontsize=9, borderaxespad=0, **place)


def _tick(cost: float, _: object) -> str:
    digits = f"{cost:.8f}".rstrip("0")
    return f"${cost:.2f}" if len(digits.partition(".")[2]) < 2 else f"${digits}"


def _marks(axes: Axes, rows: pd.DataFrame) -> list[Bbox]:
    """Where the points and the frontier's steps are drawn."""
    centres = axes.transData.transform(rows[["cost", "solve_rate"]].to_numpy(float))
    corners = axes.transData.transform(axes.lines[0].get_path().vertices)
    points = (Bbox([centre, centre]).padded(5) for centre in centres)
    return [*points, *(Bbox(ends).padded(1) for ends in pairwise(corners))]


def _intervals(axes: Axes, rows: pd.DataFrame) -> list[Bbox]:
    lines = rows[["cost", "solve_low", "cost", "solve_high"]].to_numpy(float).reshape(-1, 2, 2)
    return [Bbox(axes.transData.transform(ends)).padded(1) for ends in lines]


def _label(
    axes: Axes, rows: pd.DataFrame, labels: Iterable[str], avoid: Iterable[Bbox] = ()
) -> bool:
    """Puts each where it covers the least. Returns whether none covers anything."""
    taken, clear = [*_marks(axes, rows), *avoid], True
    columns = rows["cost"], rows["solve_rate"], rows["on_frontier"]
    for label, cost, rate, ahead in zip(labels, *columns, strict=True):
        text = axes.annotate(label, (cost, rate), (0, 0), textcoords="offset points", **_TEXT)
        text.set_color(INK if ahead else REST)
        clashes, spot = min(
            ((_clashes(axes, _move(text, spot), taken), spot) for spot in _SPOTS), key=itemgetter(0)
        )
        taken.append(_move(text, spot))
        clear &= not clashes
    return clear


def _move(text: Annotation, spot: tuple[int, int]) -> Bbox:
    side, rise = spot
    text.set(position=(5 * side, rise), ha="left" if side > 0 else "right")
    return text.get_window_extent()


def _clashes(axes: Axes, box: Bbox, taken: list[Bbox]) -> int:
    return box.count_overlaps(taken) + int(box.x0 < axes.bbox.x0 or box.x1 > axes.bbox.x1)
