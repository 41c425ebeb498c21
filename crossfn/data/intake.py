"""From what a user passes, the fields of a Task."""

from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.foreign import without_string_views
from crossfn.core.messages import warn
from crossfn.core.origin import Origin
from crossfn.core.roles import as_groups, is_name, read_role, read_times
from crossfn.core.spelling.choice import Reading
from crossfn.data.doubts import mistaken_outcome, total_row
from crossfn.data.names import locate, refuse_repeats
from crossfn.data.outcome import Kind, read_outcome
from crossfn.data.tables import Table, as_frame, as_table, index_of, names_of
from crossfn.data.text_columns import doubts_of, is_mixed, readings_of, rounded_ids, text_columns
from crossfn.data.weights import as_weights


def task_fields(
    data: object, roles: Mapping[str, object], categorical: Collection[Hashable], kind: Kind | None
) -> dict[str, object]:
    x = _table(data, categorical)
    names = {role: value for role, value in roles.items() if is_name(value)}
    # Only an index that the user gave is one that a Series must match.
    known = rows.roles(x) if isinstance(data, pd.DataFrame | pd.Series) else rows.Roles(table=x)
    columns = {role: read_role(role, value, known, x.shape[0]) for role, value in roles.items()}
    fields: dict[str, object] = {"index": index_of(x), "origin": Origin(x.shape[0]), "role_names": names}

    outcome = columns.get("outcome")
    if outcome is not None:
        fields["outcome"], fields["target"] = read_outcome(outcome, kind)
    if "weight" in columns:
        fields["weights"] = as_weights(columns["weight"])
    if "group" in columns:
        fields["groups"] = as_groups(columns["group"])

    if outcome is not None and "outcome" not in names:
        x = without_outcome(x, outcome)
    x = _without(x, names.values())
    text = text_columns(x)
    categorical = [name for name in categorical if name in names_of(x)]
    readings = dict(readings_of(text, categorical))
    fields["doubts"] = (*doubts_of(readings), *rounded_ids(x, categorical), *total_row(text, outcome, index_of(x)))
    # A mixed column that spells nothing holds levels, even in a fold that has none of its text.
    spelled = [name for name, reading in readings.items() if reading.spelling is not None]
    mixed = [name for name, values in text.items() if name not in spelled and is_mixed(values)]
    fields["x"] = as_frame(x) if mixed else x
    fields["categorical"] = tuple(dict.fromkeys([*categorical, *mixed]))

    if "time" in columns:
        times, spelling = read_times(columns["time"])
        fields["times"] = times
        if "time" in names and (outcome is None or outcome.name != names["time"]):
            fields["time_column"] = (times if spelling is None else columns["time"]).array
            if spelling is not None:
                readings[names["time"]] = Reading(spelling, pd.Series(times))
    return fields | {"readings": readings}


def _table(data: object, categorical: Collection[Hashable]) -> Table:
    x = as_table(data)
    if isinstance(x, pd.DataFrame):
        refuse_repeats(x.columns)
        x = without_string_views(x)
    if not x.shape[0]:
        raise ValueError("The table has no rows. Pass some data.")
    if categorical:
        x = as_frame(x)
        locate(pd.Index(categorical).unique(), x)
    elif isinstance(x, np.ndarray):
        x = x.view()
        x.flags.writeable = False
    return x


def without_outcome(x: Table, outcome: pd.Series) -> Table:
    """`x` without any column that the outcome is named after, which would give it away."""
    if not isinstance(x, pd.DataFrame) or outcome.name not in x.columns.tolist():
        return x
    doubts = mistaken_outcome(as_frame(x)[outcome.name], outcome)
    if doubts and isinstance(outcome.name, int | np.integer):  # any table without names has a column 0
        return x
    for doubt in doubts:
        warn(doubt)
    return _without(x, [outcome.name])


def _without(x: Table, names: Collection[object]) -> Table:
    if not isinstance(x, pd.DataFrame):
        return x
    frame = as_frame(x)
    if leaving := [name for name in frame.columns.tolist() if name in names]:
        return frame.drop(columns=leaving)
    return frame.take(np.arange(frame.shape[1]), axis=1)  # a copy too, which pandas makes lazily where it can
