"""A run's progress: every counter that must survive a restart."""

import math
from dataclasses import dataclass
from pathlib import Path

from minitransformer.backend import Array
from minitransformer.messages import UserError
from minitransformer.runs.folder import WEIGHTS, RunConfig, read_config
from minitransformer.training.checkpoints import Checkpoints

DIVERGED_STEPS = 100


class Diverged(UserError):
    """The loss has diverged, and the run has stopped."""


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_val_loss: float = math.inf
    best_score: float = -1.0  # BLEU or chrF, if best_by is one
    best_step: int = 0
    since_best: int = 0  # validations
    first_loss: float = 0.0  # of the untrained model
    lowest_loss: float = math.inf
    healthy_step: int = 0  # the last at which the loss was anywhere near its lowest
    # Since the last row of metrics. The sum stays on the device until a row needs it.
    loss_sum: float = 0.0
    tokens: int = 0
    step_seconds: float = 0.0

    def add_step(self, loss: Array, tokens: int, seconds: float) -> None:
        self.step += 1
        if self.step == 1:
            self.first_loss = float(loss)
        self.loss_sum = self.loss_sum + loss.astype(float) * tokens
        self.tokens += tokens
        self.step_seconds += seconds

    def is_best(self, loss: float, score: float | None) -> bool:
        """Record a validation. The loss decides a tie in the score, as at a BLEU of 0."""
        score = self.best_score if score is None else score
        if better := (score, -loss) > (self.best_score, -self.best_val_loss):
            self.best_score, self.best_val_loss, self.best_step = score, loss, self.step
        self.since_best = 0 if better else self.since_best + 1
        return better

    def has_lost_patience(self, config: RunConfig) -> bool:
        return 0 < config.settings.patience <= self.since_best

    def is_finished(self, config: RunConfig) -> bool:
        return self.share_done(config) >= 1 or self.has_lost_patience(config)

    def share_done(self, config: RunConfig) -> float:
        if config.minutes is not None:
            return min(1.0, self.seconds / (60 * config.minutes))
        return min(1.0, self.step / config.settings.steps)

    def seconds_left(self, config: RunConfig) -> float:
        done = self.share_done(config)
        return self.seconds * (1 - done) / done if done else 0.0

    def has_diverged(self, loss: float, vocab_size: int, finishing: bool) -> bool:
        """Record a mean loss. A run can diverge while every number is still finite."""
        if not math.isfinite(loss):
            return True
        # A little worse than a uniform guess, though a wide model begins far above that.
        guessing = max(math.log(vocab_size) + 1, self.first_loss)
        self.lowest_loss = min(self.lowest_loss, loss, guessing)
        if loss <= self.lowest_loss + max(2.5, self.lowest_loss / 2):
            self.healthy_step = self.step
            return False
        return self.step - self.healthy_step > DIVERGED_STEPS or (finishing and loss > guessing)


def run_is_finished(folder: Path) -> bool:
    """A folder whose checkpoints were deleted to save space counts as finished."""
    if (last := Checkpoints(folder).latest()) is None:
        return (folder / WEIGHTS).exists()
    return Progress(**last.facts["progress"]).is_finished(read_config(folder, None)[0])
