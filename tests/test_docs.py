"""The examples in the README and the docs, the notebooks, and the pictures."""

import contextlib
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import crossfn as cf
from crossfn import plots
from crossfn.testing import KINDS, example_task

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))
NUMBER = r"-?\d+\.?\d*"


def check_blocks(page, names):
    """Runs the Python blocks. A text block straight after one is what it prints, with its numbers near enough."""
    for code, shown in re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.S):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        if shown:
            words, numbers = ([split(text) for text in (printed.getvalue(), shown)] for split in (words_of, numbers_of))
            assert words[0] == words[1], "The page shows another output."
            assert numbers[0] == pytest.approx(numbers[1], rel=0.1, abs=0.05), "The page shows another output."


def words_of(text):
    return re.sub(NUMBER, " ", text).split()


def numbers_of(text):
    return list(map(float, re.findall(NUMBER, text)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_prints_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_blocks(page.read_text(encoding="utf-8"), {"__name__": "page"})


@pytest.mark.parametrize("shown", ["loss 2", "gain 1"])
def test_that_check_catches_a_stale_output(shown):
    with pytest.raises(AssertionError, match="another output"):
        check_blocks(f"```python\nprint('loss', 1)\n```\n\n```text\n{shown}\n```", {})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("notebooks/**/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), page
            assert not anchor or anchor in anchors(target), page


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_and_its_answers_hold(path):
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    sources = ["".join(cell["source"]) for cell in cells]
    assert sources[-1].startswith("assert")
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell["outputs"])
    names = {"__name__": "lesson"}
    exec("\n".join(sources), names)
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")
    answers = (path.parent / "answers" / f"{path.stem}.md").read_text(encoding="utf-8")
    assert re.findall(r"^## (\d)", answers, re.M) == ["1", "2", "3"]
    check_blocks(answers, names)
    assert path.name in (path.parent / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def ax():
    figure, ax = pyplot.subplots()
    yield ax
    figure.canvas.draw()
    pyplot.close(figure)


def test_the_fold_grid_shows_what_trains_and_what_is_applied_to(ax):
    assert plots.folds(cf.time_folds(2, time=[1, 2, 3]), np.zeros(3), ax=ax) is ax
    assert ax.collections[0].get_array().tolist() == [[1, 2, 0], [1, 1, 2]]


@pytest.mark.parametrize("kind", KINDS)
def test_codes_and_predictions_take_every_kind_of_outcome(ax, kind):
    task = example_task(size=100, kind=kind, roles=["time"], messy=True)
    prepared, crossed = cf.cross_fit(cf.treat(smoothing=0), task), cf.cross_fit(cf.treat() >> cf.linear(1.0), task)
    name = prepared.frame.filter(like="impact").columns[-1]
    plots.codes(prepared, task, name, ax=ax)
    assert sorted(ax.collections[1].get_offsets()[:, 0]) == sorted(prepared.frame[name])
    assert plots.predictions(crossed.frame, crossed.task.y, ax=ax).get_ylabel().startswith("actual")


@pytest.mark.parametrize("plot", [plots.scores, plots.leaderboard, plots.importance])
def test_users_text_is_not_read_as_mathematics(ax, plot):
    names = [r"$\nope$", "_b"]
    numbers = dict.fromkeys(["loss", "se", "weight", "importance", "r2", "p_value"], 0.5)
    plot(pd.DataFrame({"variable": names, "recommended": True, **numbers}, names), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$\nope\$", "_b"]


def test_the_proximity_map_separates_clusters(ax):
    cluster = np.arange(20) % 2
    plots.proximity(0.5 * (cluster[:, None] == cluster) + 0.5 * np.eye(20), cluster, ax=ax)
    left, right = (np.asarray(dots.get_offsets())[:, 0] for dots in ax.collections)
    assert left * right == pytest.approx(-0.275)


def test_the_calibration_plot_shows_weighted_shares_of_the_positive_class(ax):
    y = np.where(np.arange(200) % 4 == 0, "$bad", "good")
    crossed = cf.cross_fit(cf.mean(), cf.Task(np.zeros(200), y, weight=np.where(y == "good", 1, 3), positive="$bad"))
    plots.calibration(crossed, ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx(0.5)
    assert ax.get_legend().get_texts()[0].get_text() == r"\$bad"


def test_the_interval_plot_counts_all_the_rows_and_draws_some(ax):
    plots.intervals(pd.DataFrame({"lower": np.zeros(1000), "upper": 900.0}), np.arange(1000), ax=ax)
    assert ax.get_title(loc="left") == "90% of 1,000 outcomes are inside"
    assert len(ax.collections[0].get_segments()) == 200
