"""Table 2 of Breiman, "Statistical Modeling: The Two Cultures" (2001): python -m benchmarks.breiman FOLDER.

FOLDER holds the sets of the R package mlbench, each as NAME.csv.gz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import crossfn as cf
from benchmarks.timing import header, row

# The outcome, the leading rows that train (None for 100 random 10% holdouts), and Breiman's forest and tree.
SETS = {
    "breast_cancer": ("Class", None, 2.9, 5.9),
    "ionosphere": ("Class", None, 5.5, 11.2),
    "pima_diabetes": ("diabetes", None, 24.2, 25.3),
    "glass": ("Type", None, 22.0, 30.4),
    "soybean": ("Class", None, 5.7, 8.6),
    "letter": ("lettr", 15_000, 3.4, 12.4),
    "satellite": ("classes", 4435, 8.6, 14.8),
    "shuttle": ("Class", 43_500, 0.007, 0.062),
    "dna": ("Class", 2000, 3.9, 6.2),
}

if __name__ == "__main__":
    header("Set", "Forest", "Breiman's", "One tree", "Breiman's")
    for name, (outcome, leading, their_forest, their_tree) in SETS.items():
        table = pd.read_csv(Path(sys.argv[1], f"{name}.csv.gz")).drop(columns="Id", errors="ignore")
        coded = name == "soybean"
        task = cf.Task(table, outcome, kind="classification", categorical=list(table) if coded else ())
        learners = {"forest": cf.forest(500 if leading else 100), "tree": cf.tree()}
        if coded:
            learners = {label: cf.treat(codes="indicator", min_fraction=0) >> one for label, one in learners.items()}
        folds = [np.split(np.arange(len(task)), [leading])] if leading else cf.bootstrap(fraction=0.9, replace=False)
        with cf.config(n_jobs=-1):
            errors = 100 * (1 - cf.evaluate(learners, task, folds, metrics="accuracy")["accuracy"])
        row(name, f"{errors['forest']:.3g}", their_forest, f"{errors['tree']:.3g}", their_tree)
