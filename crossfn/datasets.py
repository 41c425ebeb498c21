"""Made-up tables for examples, tests and teaching."""

import numpy as np
import pandas as pd


def cross_frames(rows: int = 2000, *, levels: int = 1000, seed: int = 0) -> pd.DataFrame:
    """The example of Mount and Zumel's "vtreat cross frames" (2016).

    Three columns of many levels are noise, two numbers carry signal, and `part` is "cal", "train" or "test".

    >>> cf.datasets.cross_frames().columns.tolist()
    ['xBad1', 'xBad2', 'xBad3', 'xGood1', 'xGood2', 'y', 'part']
    """
    random = np.random.default_rng(seed)
    bad = {f"xBad{number}": [f"level{level}" for level in random.integers(levels, size=rows)] for number in (1, 2, 3)}
    good1, good2, noise = random.normal(size=(3, rows))
    y = noise + 0.2 * good1 + 0.3 * good2 > 0.5
    part = random.choice(["cal", "train", "test"], rows)
    return pd.DataFrame({**bad, "xGood1": good1, "xGood2": good2, "y": y, "part": part})


def houses(rows: int = 2000, *, seed: int = 0) -> pd.DataFrame:
    """House sales as a table is really held: text, integer codes, dates, gaps, and an agent who does not matter.

    >>> cf.datasets.houses().columns.tolist()
    ['zip', 'style', 'area', 'age', 'agent', 'sold', 'price']
    """
    town = np.random.default_rng(0)  # the same for every seed
    place_worth = town.normal(0, 0.25, 200)
    zip_codes = 10_000 + town.permutation(900)
    popularity = 1 / np.arange(5, 205)
    styles = np.array(["flat", "terrace", "bungalow", "villa"])
    style_worth = np.array([0, 0.1, -0.1, 0.3])

    random = np.random.default_rng(seed)
    place = random.choice(200, rows, p=popularity / popularity.sum())
    style = random.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    area = random.lognormal(4.7, 0.35, rows)
    age = random.integers(100, size=rows)
    day = random.integers(1095, size=rows)
    worth = place_worth[place] + style_worth[style] + (age - 55) ** 2 / 8000
    return pd.DataFrame(
        {
            "zip": zip_codes[place],
            "style": pd.Series(styles[style]).mask(random.random(rows) < 0.05),
            "area": np.where(random.random(rows) < 0.05, np.nan, area.round()),
            "age": age,
            "agent": [f"agent {number}" for number in random.integers(400, size=rows)],
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, unit="D"),
            "price": (6 * area**0.8 * np.exp(worth + day / 8000 + random.normal(0, 0.1, rows))).round(1),
        }
    )
