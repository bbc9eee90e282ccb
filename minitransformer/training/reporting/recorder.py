"""What rank 0 does between steps: log, validate, keep the best weights, and save checkpoints."""

import math
import operator
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from minitransformer import pieces
from minitransformer.backend import Array
from minitransformer.messages import note
from minitransformer.runs.architecture import LANGUAGE_MODEL_NAME
from minitransformer.runs.folder import CONFIG, WEIGHTS, RunConfig
from minitransformer.runs.storage import DamagedFile, read_arrays, write_arrays
from minitransformer.training.checkpoints import Checkpoint, Checkpoints
from minitransformer.training.parallel.ranks import Ranks
from minitransformer.training.planning.estimates import Forecast
from minitransformer.training.reporting.display import Display
from minitransformer.training.reporting.metrics import Metrics, Row
from minitransformer.training.reporting.progress import Diverged, Progress
from minitransformer.training.step import Stepper
from minitransformer.training.tasks import Task

SAMPLES_SHOWN = 2
SECONDS_BETWEEN_DRAWINGS = 180


class Recorder:
    def __init__(
        self,
        folder: Path,
        config: RunConfig,
        stepper: Stepper,
        task: Task,
        start: Checkpoint | None,
    ) -> None:
        self.folder, self.config, self.settings = folder, config, config.settings
        self.stepper, self.task, self.steps_per_epoch = stepper, task, task.batches.per_epoch
        self.progress = Progress(**start.facts["progress"]) if start else Progress()
        if start:
            self.set_weights(start.weights, f"The checkpoints in {folder} do")
            stepper.restore(start.state, start.facts["stepper"])
        self.checkpoints = Checkpoints(folder)
        self.metrics = Metrics(folder, of_text=config.architecture == LANGUAGE_MODEL_NAME)
        self.display, self.forecast = Display(), Forecast(config)
        self.drawn_at = time.monotonic()
        self.first_size = None if start else self.size_of_weights()

    @property
    def finished(self) -> bool:
        return self.progress.is_finished(self.config)

    @property
    def validating(self) -> bool:
        return self.finished or self.progress.step % self.settings.validate_every == 0

    @contextmanager
    def showing(self, ranks: Ranks) -> Iterator[None]:
        if ranks.leads:
            self.metrics.go_on_from(self.progress.step)
        with self.display:
            yield
            if ranks.leads:
                self.metrics.draw()

    def log_validate_save(self, rate: float, stopping: bool) -> None:
        step, settings = self.progress.step, self.settings
        if self.display.wants_figures():
            self.display.measured(*self.loss_and_speed())
            if estimate := self.forecast.after(self.progress):
                self.display.say(estimate)
        self.display.advance(step, *self.outlook())
        if self.validating or step % settings.log_every == 0:
            self.log(rate)
        if stopping or self.finished or step % settings.save_every == 0:
            self.save()

    def outlook(self) -> tuple[float, float]:
        return self.progress.share_done(self.config), self.progress.seconds_left(self.config)

    def weights(self) -> dict[str, Array]:
        """Those to save. With adapters, the frozen ones stay in the model that they came from."""
        weights = self.stepper.model.all_weights().items()
        return {name: w.data for name, w in weights if w.requires_grad or not self.config.lora}

    def size_of_weights(self) -> float:
        return float(self.stepper.weights.sum(dtype="float64"))

    def set_weights(self, weights: dict[str, Array], what: str) -> None:
        if self.config.lora:
            ours = self.stepper.model.all_weights().items()
            weights = {name: w.data for name, w in ours if not w.requires_grad} | weights
        try:
            self.stepper.set_weights(weights)
        except ValueError as error:
            raise DamagedFile(f"{what} not fit {CONFIG}: {error}.") from error

    def loss_and_speed(self) -> tuple[float, float]:
        """Of the steps since the last row. The time includes waiting for the GPU."""
        progress, began = self.progress, time.monotonic()
        loss = float(progress.loss_sum) / progress.tokens
        progress.step_seconds += time.monotonic() - began
        return loss, progress.tokens / max(progress.step_seconds, 1e-9)

    def log(self, rate: float) -> None:
        """Write a row about the steps since the last one."""
        progress, (loss, speed) = self.progress, self.loss_and_speed()
        progress.loss_sum, progress.tokens, progress.step_seconds = 0.0, 0, 0.0
        if progress.has_diverged(loss, self.settings.vocab_size, self.finished):
            self.give_up(f"the loss is {loss:.4g}")
        if self.first_size is not None and self.first_size == self.size_of_weights():
            self.display.say("No weight has changed yet. An update must work in place: w -= ...")
        self.first_size = None
        row: Row = {"step": progress.step, "loss": loss, "tokens_per_second": round(speed, 1)}
        row |= {"rate": rate, "epoch": round(progress.step / self.steps_per_epoch, 3)}
        row["seconds"] = round(progress.seconds, 2)
        if terms := self.stepper.terms.take_means():
            row["terms"] = terms
        self.display.record(row, *self.outlook())
        if self.validating:
            self.validate(row)
        self.metrics.add(row)
        if time.monotonic() - self.drawn_at > SECONDS_BETWEEN_DRAWINGS:
            self.metrics.draw()
            self.drawn_at = time.monotonic()

    def validate(self, row: Row) -> None:
        progress, measure = self.progress, self.settings.best_measure
        row["val_loss"] = self.task.validation_loss()
        if not math.isfinite(row["val_loss"]):
            self.give_up("the validation loss is not finite")
        scores, samples = self.task.validation_scores()
        row |= {f"val_{name}": score for name, score in scores.items()}
        self.display.validated(row, samples[:SAMPLES_SHOWN])
        if progress.is_best(row["val_loss"], scores.get(measure)):
            write_arrays(self.checkpoints.best, self.weights())
        elif progress.has_lost_patience(self.config):
            self.display.say(
                f"Stopping early: {progress.since_best} validation(s) in a row brought no better "
                f"{measure} than step {progress.best_step:,}."
            )

    def steps_to_average(self, spare: int = 0) -> list[int]:
        """The regular checkpoints and the newest. One made by Ctrl-C must not change the result."""
        step, every = self.progress.step, self.settings.save_every
        return [*range(every, step, every), step][-self.settings.average - spare :]

    def save(self) -> None:
        weights, progress = self.weights(), self.progress
        if not self.stepper.device.xp.isfinite(self.stepper.weights).all():
            self.give_up("the weights are not finite")
        progress.loss_sum = float(progress.loss_sum)
        state, facts = self.stepper.state()
        # The model goes before the state, so a run that counts as finished has its final model.
        self.checkpoints.save_weights(progress.step, weights)
        if self.finished:
            self.write_final_model()
        facts = {"progress": asdict(progress), "stepper": facts}
        self.checkpoints.save_state(progress.step, state, facts, self.steps_to_average(spare=1))
        if not self.finished:
            write_arrays(self.folder / WEIGHTS, weights)

    def give_up(self, reason: str) -> None:
        kept = "No validated weights exist yet."
        if self.progress.best_step:
            write_arrays(self.folder / WEIGHTS, read_arrays(self.checkpoints.best)[0])
            kept = f"{self.folder / WEIGHTS} holds the best, of step {self.progress.best_step}."
        self.metrics.draw()
        raise Diverged(
            f"Training diverged by step {self.progress.step}: {reason}. {kept}\n"
            "Start a new run with a lower --set rate_scale, or a longer --set warmup."
        )

    def write_final_model(self) -> None:
        """The best validated weights, if that was asked for, or else the last few's average."""
        if self.settings.keeps_best and self.progress.best_step:
            step, measure = self.progress.best_step, self.settings.best_measure
            note(f"Keeping the weights of step {step:,}, the best by validation {measure}.")
            weights = read_arrays(self.checkpoints.best)[0]
        else:
            weights = self.average_or_last()
        write_arrays(self.folder / WEIGHTS, weights)

    def averaged(self) -> tuple[list[int], dict[str, Array]]:
        """The steps of the last few checkpoints, and the average of their weights."""
        saved = self.checkpoints.steps("weights")
        steps = [step for step in self.steps_to_average() if step in saved]
        with pieces.using(self.stepper.table):
            return steps, self.checkpoints.average(steps)

    def average_or_last(self) -> dict[str, Array]:
        """An average is worse than its last checkpoint while the model is still learning fast."""
        steps, average = self.averaged()
        if len(steps) == 1:
            return average
        note(f"Averaging {len(steps)} checkpoints, from step {steps[0]} to {steps[-1]}.")
        last, merits = read_arrays(self.checkpoints.path("weights", steps[-1]))[0], []
        for weights in (average, last):  # in this order, which leaves the model as it was
            self.set_weights(weights, f"The checkpoints in {self.folder} do")
            merits.append(self.task.merits())
        if all(map(operator.ge, *merits)):
            return average
        note("Keeping the last checkpoint, since the average is worse on validation.")
        return last

    def load_final_model(self) -> None:
        """What is scored is the file that every other command will open."""
        path = self.folder / WEIGHTS
        if not path.exists():
            self.write_final_model()
        self.set_weights(read_arrays(path)[0], f"{path} does")
