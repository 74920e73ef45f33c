"""The chart of solve rate against cost."""

import io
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

INK, FRONT, REST, RULE = "#1d2129", "#1a66cc", "#6b7280", "#e3e5e8"
_IN_THE_DARK = {
    INK: "#e6e8ec",
    FRONT: "#6fb0ff",
    REST: "#a3a8b3",
    RULE: "#33363c",
    "#ffffff": "#15171b",
}
_ABOVE, _BESIDE, _BELOW = ([(side, rise) for side in (1, -1)] for rise in (8, 0, -8))


class Chart(Figure):
    """Shows in a notebook without pyplot, whose global state is the user's."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def frontier(summary: pd.DataFrame) -> Figure:
    known = summary.dropna(subset=["cost", "solve_rate"]).sort_values("cost")
    figure = Chart(figsize=(9, 4.6), dpi=100)
    FigureCanvasAgg(figure)
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.12, top=0.9)
    axes = figure.add_subplot()
    front, rest = known[known["on_frontier"]], known[~known["on_frontier"]]
    axes.step(front["cost"], front["solve_rate"], where="post", color=FRONT, linewidth=1)
    _points(axes, rest, REST, "white", "Off the frontier")
    _points(axes, front, FRONT, FRONT, "On the frontier")
    _frame(axes, known["cost"])
    _label(axes, pd.concat([front, rest]))
    return figure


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


def _label(axes: Axes, rows: pd.DataFrame) -> None:
    """Each name goes to a free spot by its point. In a crowd some get none, the frontier's last."""
    places = list(zip(rows["cost"], rows["solve_rate"], strict=True))
    centres = (axes.transData.transform(place) for place in places)
    dots, names = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in centres], list[Bbox]()
    for name, place, ahead in zip(rows.index, places, rows["on_frontier"], strict=True):
        style: dict[str, Any] = {"color": INK if ahead else REST, "fontsize": 8, "va": "center"}
        text = axes.annotate(
            line(name, 44), place, (0, 0), textcoords="offset points", parse_math=False, **style
        )
        spots = [*_ABOVE[::-1], *_BELOW] if ahead else [*_BESIDE, *_BELOW, *_ABOVE]
        if _fit(axes, text, spots, dots + names) or (ahead and _fit(axes, text, spots, names)):
            names.append(text.get_window_extent().padded(1))
        else:
            text.remove()


def _fit(axes: Axes, text: Annotation, spots: list[tuple[int, int]], taken: list[Bbox]) -> bool:
    for side, rise in spots:
        text.set(position=(6 * side, rise), ha="left" if side > 0 else "right")
        box = text.get_window_extent()
        if not box.count_overlaps(taken) and axes.bbox.x0 <= box.x0 and box.x1 <= axes.bbox.x1:
            return True
    return False
