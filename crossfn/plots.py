"""Pictures of folds, codes, scores and ensembles. Each function draws on `ax`, or on a new figure, and returns it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crossfn.core.folds import Folds
from crossfn.core.foreign import is_sparse, require
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.values import Array, listing
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Matrix, as_frame, as_table
from crossfn.data.task import Task
from crossfn.learning.crossed import CrossFit
from crossfn.learning.model import Model, prediction_values
from crossfn.scoring.errors import Means, stretches

if TYPE_CHECKING:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
else:
    pyplot = require("matplotlib.pyplot", "plot")
    Axes = pyplot.Axes

BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#B8BEC6"  # apart also to colour-blind eyes
MOST_POINTS = 5000
MOST_BARS = 25
MOST_PIXELS = 1000
MOST_LINES = 10
MOST_INTERVALS = 200


def _axes(ax: Axes | None, height: float = 4.0, **labels: str) -> Axes:
    if ax is None:
        _, ax = pyplot.subplots(figsize=(6.4, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(**labels)
    return ax


def _text(label: object) -> str:
    """A user's label, which must not be read as mathematics or crowd out the picture."""
    text = str(label)
    if len(text) > 40:
        text = f"{text[:39]}…"
    return text.replace("$", r"\$")


def _first_of(label: str, shown: int, total: int) -> str:
    return f"{label} (the first {shown} of {total})" if shown < total else label


def _named_rows(ax: Axes | None, names: Iterable[object], total: int, xlabel: str) -> Axes:
    labels = [_text(name) for name in names]
    ax = _axes(ax, 1.2 + 0.27 * len(labels), xlabel=_first_of(xlabel, len(labels), total))
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    return ax


def _legend_above(ax: Axes, colours: dict[str, str]) -> None:
    keys = [pyplot.Rectangle((0, 0), 1, 1, facecolor=colour, edgecolor=GREY) for colour in colours.values()]  # type: ignore[attr-defined]
    ax.legend(keys, colours, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(keys), frameon=False, borderpad=0)


def _sample(size: int) -> Array:
    return np.random.default_rng(0).permutation(size)[:MOST_POINTS]


def folds(plan: FoldsLike, data: object = None, *, ax: Axes | None = None) -> Axes:
    """A grid of folds by rows: which rows train, and which are applied to. `Folds` need no `data`.

    >>> folds(cf.kfold(3), np.zeros(12)).get_ylabel()
    'fold'
    """
    made = plan if data is None else resolve(plan, data)
    if not isinstance(made, Folds):
        raise TypeError(f"{plan!r} makes folds only for a table. Pass the table too: folds(plan, data).")
    shown = np.unique(np.linspace(0, made.size - 1, MOST_PIXELS).astype(int))
    grid = np.array([np.isin(shown, fold.train) + 2 * np.isin(shown, fold.apply) for fold in made[:MOST_BARS]])
    ax = _named_rows(ax, range(len(grid)), len(grid), "row")
    colours = {"unused": "white", "train": GREY, "apply": ORANGE}
    edges = (np.append(shown, made.size) - 0.5, np.arange(len(grid) + 1) - 0.5)
    palette = require("matplotlib.colors", "plot").ListedColormap(list(colours.values()))
    rule = 1.0 if made.size <= 100 else 0.0
    ax.pcolormesh(*edges, grid, cmap=palette, vmin=0, vmax=2, edgecolors="white", linewidth=rule)
    ax.set_ylabel(_first_of("fold", len(grid), len(made)))
    if grid.all():
        del colours["unused"]
    _legend_above(ax, colours)
    return ax


def codes(prepared: CrossFit, task: Task, variable: str, *, ax: Axes | None = None) -> Axes:
    """The outcome against one `variable`, coded naively and out of fold. A slope in the naive code alone is a leak.

    >>> task = cf.Task(cf.datasets.houses(200), "price")
    >>> codes(cf.cross_fit(cf.treat(), task), task, "agent_impact").get_ylabel()
    'price'
    """
    if variable not in prepared.frame:
        raise ValueError(f"There is no variable {variable!r}. There are {listing(prepared.frame.columns, 12)}.")
    outcome = task.need_outcome("codes()")
    covered = prepared.task
    at = _sample(len(covered))
    y = covered.target[at]
    label = _text(outcome.name or "outcome")
    jitter = np.zeros(len(y))
    if task.classes:
        which = covered.notes[variable].which if outcome.width > 2 and variable in covered.notes else outcome.width - 1
        y = (y == which).astype(float)
        label += f" is {_text(task.classes[which])}"
        jitter = np.random.default_rng(0).uniform(0.01, 0.08, len(y))  # each way has its own band of points
    ax = _axes(ax, xlabel=_text(variable), ylabel=label)
    naive = prepared.model.apply(task[prepared.folds.covered[at]].table)
    _points_and_line(ax, as_frame(naive)[variable].to_numpy(), y, -jitter, "naive", ORANGE)
    _points_and_line(ax, prepared.frame[variable].to_numpy()[at], y, jitter, "cross-fitted", BLUE)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
    return ax


def _points_and_line(ax: Axes, x: Array, y: Array, jitter: Array, name: str, colour: str) -> None:
    ax.scatter(x, y + jitter, s=8, color=colour, alpha=0.25, linewidths=0)
    slope = correlation = 0.0
    if np.ptp(x) and np.ptp(y):
        slope = np.cov(x, y)[0, 1] / np.var(x, ddof=1)
        correlation = np.corrcoef(x, y)[0, 1]
    ends = np.array([x.min(), x.max()])
    line = y.mean() + slope * (ends - x.mean())
    ax.plot(ends, line, color=colour, linewidth=2.5, label=f"{name}: r = {correlation:.2f}")


def scores(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The evidence for each variable of a `score_frame`, strongest first.

    >>> prepared = cf.cross_fit(cf.treat(), cf.Task(cf.datasets.houses(200), "price"))
    >>> scores(cf.score_frame(prepared)).get_yticklabels()[0].get_text()
    'area'
    """
    top = table.sort_values(["p_value", "r2"], ascending=[True, False])[:MOST_BARS]
    ax = _named_rows(ax, top["variable"], len(table), "evidence: -log10 of the p-value")
    evidence = -np.log10(top["p_value"].clip(lower=1e-300))
    bars = ax.barh(range(len(top)), evidence, color=np.where(top["recommended"], BLUE, GREY))
    ax.bar_label(bars, [f"r² {r2:.3f}" for r2 in top["r2"]], padding=3, fontsize=8)
    ax.set_xscale("symlog", linthresh=1)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xlim(0, 3 * max(evidence.max(), 1))
    _legend_above(ax, {"recommended": BLUE, "not recommended": GREY})
    return ax


def leaderboard(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each learner's loss and standard error, from a model's `.leaderboard` or from `evaluate`.

    >>> leaderboard(pd.DataFrame({"loss": [1, 2], "se": 0.1}, ["a", "b"])).get_xlabel()
    'loss ± one standard error'
    """
    first = table.columns[0]
    if f"{first}_se" in table:  # the board of a stack that aims at a metric
        top = table.sort_values(first, ascending=False)[:MOST_BARS]
        name, values, errors = first, top[first], top[f"{first}_se"]
    else:
        top = table.sort_values("loss")[:MOST_BARS]
        name, values, errors = table.attrs.get("loss", "loss"), top["loss"], top["se"]
    ax = _named_rows(ax, top.index, len(table), f"{_text(name)} ± one standard error")
    ax.errorbar(values, range(len(top)), xerr=errors, fmt="o", color=BLUE, capsize=3)
    ax.axvline(values.iloc[0], color=GREY, linestyle=":", zorder=0)
    for at, weight in enumerate(top.get("weight", ())):
        ax.text(1.02, at, f"weight {weight:.2f}", transform=ax.get_yaxis_transform(), va="center")
    return ax


def importance(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Permutation importance, from `importance` or `out_of_bag(...).importance()`.

    >>> len(importance(pd.DataFrame({"importance": [2, 1], "se": 0.1}, ["a", "b"])).patches)
    2
    """
    top = table.sort_values("importance", ascending=False)[:MOST_BARS]
    ax = _named_rows(ax, top.index, len(table), "rise in loss when shuffled ± one standard error")
    ax.barh(range(len(top)), top["importance"], xerr=top["se"], color=BLUE, error_kw={"capsize": 2, "linewidth": 1})
    return ax


def predictions(predicted: ArrayLike, actual: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Predicted against actual, paired by position. For a frame of class probabilities, their calibration.

    >>> predictions([1.0, 2.0], [1.5, 2.5]).get_xlabel()
    'predicted'
    """
    frame = pd.DataFrame(predicted)
    if frame.shape[1] > 1:
        return calibration(frame, actual, ax=ax)
    truth = _paired(frame, actual)
    ax = _axes(ax, xlabel="predicted", ylabel="actual")
    at = _sample(len(frame))
    ax.scatter(frame.to_numpy()[at, 0], truth[at], s=10, color=BLUE, alpha=0.4, linewidths=0)
    _diagonal(ax, float(frame.to_numpy().mean()))
    return ax


def _paired(frame: pd.DataFrame, actual: ArrayLike | None) -> Array:
    truth = np.ravel(np.asarray(actual))
    if len(frame) != len(truth):
        raise ValueError(f"There are {len(frame)} predictions for {len(truth)} outcomes. For a CrossFit, pass .task.y.")
    return truth


def _diagonal(ax: Axes, through: float) -> None:
    ax.axline((through, through), slope=1, color="black", linewidth=0.8, linestyle="--")


def calibration(predicted: CrossFit | pd.DataFrame, actual: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """For each tenth of the rows, the mean outcome against the mean prediction, with a 95% interval.

    It takes a `CrossFit`, whose weights, groups and time it respects, or what a model gave and the outcomes.

    >>> x = np.linspace(0, 1, 100)
    >>> calibration(cf.cross_fit(cf.linear(), cf.Task(x, x > 0.7))).get_ylabel()
    'actual share'
    """
    if isinstance(predicted, CrossFit):
        task, fold_of_row = predicted.task.without_x(), predicted.folds.owner_of_covered()
        values = prediction_values(predicted.frame, predicted.model.predicted(), "The CrossFit")
    else:
        frame = as_frame(as_table(predicted))
        task, fold_of_row = _as_task(frame, actual), np.zeros(len(frame))
        values = frame.to_numpy(dtype=float)
    outcome = task.need_outcome("calibration()")
    what = ("probability", "share") if task.classes else ("value", "mean")
    ax = _axes(ax, xlabel=f"predicted {what[0]} (mean of each tenth of the rows)", ylabel=f"actual {what[1]}")
    truth = outcome.as_columns(task.target)
    if outcome.width <= 2 or outcome.positive is not None:
        shown = [outcome.about]
    else:
        shown = np.argsort(-truth.sum(axis=0), stable=True)[:MOST_LINES].tolist()
    lines = []
    for at in shown:
        x, y, low, high = _tenths(values[:, at], truth[:, at], task, fold_of_row)
        lines += ax.plot(x, y, "o-", color=BLUE if len(shown) == 1 else None)
        ax.vlines(x, low, high, color=lines[-1].get_color(), linewidth=1)
    if task.classes:
        title = _first_of("class", len(shown), outcome.width if len(shown) > 1 else 1)
        ax.legend(lines, [_text(task.classes[at]) for at in shown], title=title, frameon=False)
    _diagonal(ax, float(values[:, shown].mean()))
    return ax


def _as_task(frame: pd.DataFrame, actual: ArrayLike | None) -> Task:
    if actual is None:
        raise TypeError("calibration() needs the outcomes too. Pass them after the predictions, or pass a CrossFit.")
    truth = _paired(frame, actual)
    roles = Task(np.empty((len(frame), 0)))
    if frame.shape[1] == 1:
        return roles.replace(outcome=Outcome(None), target=truth.astype(float))
    by_value = frame.columns.astype(object).get_indexer(truth.astype(object))
    by_text = frame.columns.astype(str).get_indexer(truth.astype(str))  # as polars names its columns
    codes = np.maximum(by_value, by_text)
    if (codes < 0).all():
        raise ValueError(f"No outcome is among the columns {listing(frame.columns)}. Pass the frame model(x).")
    return roles.replace(outcome=Outcome(None, frame.columns), target=codes)


def _tenths(predicted: Array, actual: Array, task: Task, fold_of_row: Array) -> Array:
    """Four rows: the mean prediction, the mean outcome, and the ends of its interval."""
    live = np.flatnonzero(task.row_weights())
    tenth = stretches(pd.Index(predicted[live]), 10)
    points = []
    for number in np.unique(tenth):
        rows = live[tenth == number]
        means = Means.of(np.column_stack([predicted[rows], actual[rows]]), task[rows], fold_of_row[rows])
        (x, y), margin = means.mean, means.margin[1]
        low, high = y - margin, y + margin
        if task.classes:  # by the rule of three, a share of 0 in n rows could well be 3 / n
            slack = 0 if 0 < y < 1 else 3 / len(rows)
            low, high = np.clip([low - slack, high + slack], 0, 1)
        points.append([x, y, low, high])
    return np.transpose(points)


def intervals(interval: pd.DataFrame, actual: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """The result of `model.interval(x)`, in the order of the middles, with any outcomes paired by position.

    >>> intervals(pd.DataFrame({"lower": [0, 1], "upper": [2, 3]}), [1, 4]).get_title(loc="left")
    '50% of 2 outcomes are inside'
    """
    frame = as_frame(as_table(interval))
    if not {"lower", "upper"} <= set(frame.columns):
        raise ValueError("intervals() needs the columns 'lower' and 'upper'. Pass model.interval(x).")
    lower, upper = frame["lower"].to_numpy(), frame["upper"].to_numpy()
    by_middle = np.argsort(lower + upper, stable=True)
    at = by_middle[np.linspace(0, len(frame) - 1, min(len(frame), MOST_INTERVALS)).astype(int)]
    xlabel = "rows, by the middle of the interval"
    if len(at) < len(frame):
        xlabel += f" ({len(at)} of {len(frame):,}, evenly spaced)"
    ax = _axes(ax, xlabel=xlabel, ylabel=_text(getattr(actual, "name", None) or "outcome"))
    places = np.arange(len(at))
    ax.vlines(places, lower[at], upper[at], color=GREY, linewidth=1.5)
    ax.set_xticks([])
    if actual is not None:
        truth = _paired(frame, actual)
        is_inside = (lower <= truth) & (truth <= upper)
        ax.scatter(places, truth[at], s=12, color=np.where(is_inside[at], BLUE, ORANGE), linewidths=0, zorder=3)
        ax.set_title(f"{is_inside.mean():.0%} of {len(frame):,} outcomes are inside", loc="left", fontsize=10)
        _legend_above(ax, {"inside": BLUE, "outside": ORANGE})
    return ax


def stopping(model: Model, *, ax: Axes | None = None) -> Axes:
    """The training and cross-validated loss by step, from a `stop_early` model.

    >>> x = np.linspace(0, 1, 20)
    >>> stopping(cf.stop_early(cf.boost(steps=3)).fit(cf.Task(x, x))).get_xlabel()
    'step'
    """
    ax = _axes(ax, xlabel="step", ylabel="loss")
    ax.plot(model.curve["train"], color=ORANGE, label="training")
    ax.plot(model.curve["cv"], color=BLUE, label="cross-validated")
    ax.axvline(model.stop, color="black", linewidth=0.8, linestyle="--", label=f"stop at step {model.stop}")
    ax.legend(frameon=False)
    return ax


def proximity(matrix: Matrix, labels: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """A map on which rows that share leaves lie close: classical scaling of `out_of_bag(...).proximity()`.

    >>> len(proximity(np.eye(5), list("aabbb")).collections)
    2
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    if not is_sparse(matrix):
        matrix = np.asarray(matrix)
    size = matrix.shape[0]

    def centred(vector: Array) -> Array:  # as an operator, since centring the matrix would make it dense
        product = matrix @ (vector - vector.mean())
        return np.asarray(product - product.mean())

    operator = LinearOperator((size, size), centred, dtype=float)
    sizes, axes = eigsh(operator, 2, which="LA", v0=np.random.default_rng(0).normal(size=size))
    points = (axes * np.sqrt(sizes.clip(0)))[:, ::-1]
    ax = _axes(ax, xlabel="first scaling coordinate", ylabel="second scaling coordinate")
    kinds, names = pd.factorize(np.zeros(size) if labels is None else np.asarray(labels), sort=True)
    if len(names) > 10:
        is_number = np.asarray(labels).dtype.kind in "fiu"
        dots = ax.scatter(points[:, 0], points[:, 1], c=labels if is_number else kinds, s=14)
        ax.figure.colorbar(dots, ax=ax, label=_text(getattr(labels, "name", None) or ""))
        return ax
    drawn = [
        ax.scatter(points[kinds == kind, 0], points[kinds == kind, 1], s=14, alpha=0.7, linewidths=0)
        for kind in range(len(names))
    ]
    if labels is not None:
        ax.legend(drawn, [*map(_text, names)], frameon=False, markerscale=1.5)
    return ax
