"""A learner's settings at every depth, under scikit-learn's names: `treat__collar`."""

import attrs

from crossfn.adapters.anatomy import unfitted_copy
from crossfn.adapters.foreign import Foreign
from crossfn.adapters.lifting import lift
from crossfn.compose.beside import Beside
from crossfn.compose.chain import Chain
from crossfn.compose.grammar import linked
from crossfn.core.values import listing, settings_of
from crossfn.data.names import safe_names
from crossfn.learning.learner import Learner
from crossfn.learning.link import Link


def nested_settings(learner: Learner, prefix: str = "") -> dict[str, object]:
    settings = {}
    for name, part in _parts(learner).items():
        settings[prefix + name] = part
        if isinstance(part, Learner):
            settings |= nested_settings(part, f"{prefix}{name}__")
    for step in _steps_side_by_side(learner).values():
        settings = nested_settings(step, prefix) | settings
    return settings


def with_setting(learner: Learner, path: str, value: object) -> Learner:
    if isinstance(learner, Foreign):
        return lift(unfitted_copy(learner.estimator).set_params(**{path: value}))
    parts = _parts(learner)
    name, _, rest = path.partition("__")
    part = parts.get(name)
    if rest and isinstance(part, Learner):
        parts[name] = with_setting(part, rest, value)
    elif not rest and name in parts:
        parts[name] = value
    elif owners := [key for key, step in _steps_side_by_side(learner).items() if name in step.learners]:
        parts[owners[0]] = with_setting(_steps_side_by_side(learner)[owners[0]], path, value)
    else:
        raise ValueError(f"{learner!r} has no setting {path!r}. It has {listing(nested_settings(learner), 20)}.")
    return _rebuilt(learner, parts)


def _steps_side_by_side(learner: Learner) -> dict[str, Beside]:
    """The steps of a chain that are several at once. Each goes by its own name."""
    parts = _parts(learner) if isinstance(learner, Chain) else {}
    return {name: part for name, part in parts.items() if isinstance(part, Beside) and not part.has_predictor()}


def _parts(learner: Learner) -> dict[str, object]:
    """What a setting can name: a chain's steps, members, an estimator's parameters, or a learner's own."""
    match learner:
        case Chain():
            steps = _steps(learner)
            return dict(zip(safe_names(step.label() for step in steps), steps))
        case Beside():
            return dict(learner.learners)
        case Foreign():
            return dict(learner.estimator.get_params())
        case _:
            return {setting.name: getattr(learner, setting.name) for setting in settings_of(learner)}


def _rebuilt(learner: Learner, parts: dict[str, object]) -> Learner:
    match learner:
        case Chain():
            rebuilt, *later = map(lift, parts.values())
            for step, link in zip(later, _links(learner)):
                rebuilt = linked(rebuilt, step, link)
            return rebuilt
        case Beside():
            return Beside(parts)
        case _:
            return attrs.evolve(learner, **parts)  # type: ignore[misc]


def _steps(learner: Learner) -> list[Learner]:
    return [*_steps(learner.first), *_steps(learner.last)] if isinstance(learner, Chain) else [learner]


def _links(learner: Learner) -> list[Link]:
    return [*_links(learner.first), learner.link, *_links(learner.last)] if isinstance(learner, Chain) else []
