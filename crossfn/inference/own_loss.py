"""The loss that judges by default: a stack's own."""

from collections.abc import Iterable, Iterator

from crossfn.compose.stack import Stack, Stacked
from crossfn.inference.conformal import Conformal, ConformalModel
from crossfn.learning.model import Average
from crossfn.scoring.losses import Loss, LossLike, as_loss


def own_loss(judged: Iterable[object]) -> Loss | None:
    """The loss that all the stacks among some learners or models aim at. None if they differ, or there are none."""
    losses = [None if loss is None else as_loss(loss) for one in judged for loss in _of_stacks(one)]
    return losses[0] if losses and all(loss == losses[0] for loss in losses) else None


def _of_stacks(judged: object) -> Iterator[LossLike]:
    match judged:
        case Stack() | Stacked():
            yield judged.judged_by
        case Conformal():
            yield from _of_stacks(judged.learner)
        case ConformalModel():
            yield from _of_stacks(judged.centre)
        case Average():
            yield from _of_stacks(judged.models[0])
