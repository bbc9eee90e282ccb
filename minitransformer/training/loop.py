"""The training loop: steps, and now and then a row of metrics, a validation, a checkpoint."""

import math
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.backend import Array
from minitransformer.data.batches import Batches, Pairs
from minitransformer.data.prepare import Prepared
from minitransformer.data.subwords import merge_parents, split_at_random
from minitransformer.inference.translator import Translator
from minitransformer.messages import note
from minitransformer.optim import learning_rate
from minitransformer.randomness import Key, Purpose, generator
from minitransformer.runs.folder import CONFIG, WEIGHTS, RunConfig
from minitransformer.runs.storage import DamagedFile, read_arrays, write_arrays
from minitransformer.training.checkpoints import Checkpoint, Checkpoints
from minitransformer.training.interruption import stop_requests
from minitransformer.training.parallel.ranks import Ranks
from minitransformer.training.planning.estimates import Forecast
from minitransformer.training.reporting.display import Display
from minitransformer.training.reporting.metrics import Metrics
from minitransformer.training.reporting.progress import Diverged, Progress
from minitransformer.training.reporting.validation import Validation
from minitransformer.training.step import Stepper, train_step

SAMPLES_SHOWN = 2
SECONDS_BETWEEN_DRAWINGS = 180


class Loop:
    def __init__(
        self,
        folder: Path,
        config: RunConfig,
        data: Prepared,
        stepper: Stepper,
        start: Checkpoint | None,
        ranks: Ranks,
    ) -> None:
        self.folder, self.config, self.stepper, self.ranks = folder, config, stepper, ranks
        self.settings = settings = config.settings
        self.translator = Translator(
            stepper.model, data.tokenizer, settings, stepper.device, stepper.table
        )
        self.progress = Progress(**start.facts["progress"]) if start else Progress()
        if start:
            shapes = {name: weight.shape for name, weight in self.weights().items()}
            if shapes != {name: weight.shape for name, weight in start.weights.items()}:
                raise DamagedFile(f"The checkpoints in {folder} do not fit {CONFIG}.")
            stepper.set_weights(start.weights)
            stepper.restore(start.state, start.facts["stepper"])
        self.batches = Batches(data.source, data.target, settings.batch_tokens, config.seed)
        self.parents = merge_parents(data.tokenizer) if settings.subword_dropout else None
        self.validation = Validation(self.translator, data.val, stepper.micro_tokens)
        self.checkpoints = Checkpoints(folder)
        self.metrics = Metrics(folder)
        self.display, self.forecast = Display(), Forecast(config)
        self.drawn_at = time.monotonic()

    @property
    def finished(self) -> bool:
        return self.progress.share_done(self.config) >= 1

    def run(self) -> None:
        """Train until the run is finished or asked to stop. Either way it is saved."""
        progress, ranks = self.progress, self.ranks
        if ranks.leads:
            self.metrics.go_on_from(progress.step)
        origin = time.monotonic() - progress.seconds
        # An overflow is reported once, as divergence, and not by NumPy for every op.
        with stop_requests() as stop, self.display, np.errstate(all="ignore"):
            stopping = self.finished
            while not stopping:
                began = time.monotonic()
                step = progress.step + 1
                pairs, rate = self.batch(step), self.rate(step)
                loss = train_step(self.stepper, pairs, step, rate, ranks)

                if step == 1:
                    progress.first_loss = float(loss)
                progress.step = step
                progress.seconds, asked = ranks.agree(time.monotonic() - origin, stop.is_set())
                progress.loss_sum = progress.loss_sum + loss.astype(float) * pairs.target_tokens
                progress.tokens += pairs.target_tokens
                progress.step_seconds += time.monotonic() - began

                stopping = self.finished or asked
                if ranks.leads:
                    self.log_validate_save(rate, stopping)
            ranks.wait()  # a rank that left early could be killed, and rank 0's save with it
        if ranks.leads:
            self.metrics.draw()

    def log_validate_save(self, rate: float, stopping: bool) -> None:
        step, settings = self.progress.step, self.settings
        if self.display.wants_figures():
            self.refresh_figures()
        self.display.advance(step, *self.outlook())
        validating = self.finished or step % settings.validate_every == 0
        if validating or step % settings.log_every == 0:
            self.record(rate, validating)
        if stopping or step % settings.save_every == 0:
            self.save()

    def batch(self, step: int) -> Pairs:
        pairs = self.batches.at(step)
        if self.parents is None:
            return pairs
        rng = generator(Key(self.config.seed, Purpose.SUBWORDS, step))
        how = self.parents, self.settings.subword_dropout, self.settings.max_length, rng
        return Pairs(split_at_random(pairs.sources, *how), split_at_random(pairs.targets, *how))

    def rate(self, step: int) -> float:
        """The paper's schedule, scaled, and brought down to zero over the cooldown if any."""
        settings, left = self.settings, 1 - self.progress.share_done(self.config)
        fade = min(1.0, left / settings.cooldown) if settings.cooldown else 1.0
        paper = learning_rate(step, settings.d_model, settings.warmup)
        return float(paper * settings.rate_scale * fade)

    def outlook(self) -> tuple[float, float]:
        return self.progress.share_done(self.config), self.progress.seconds_left(self.config)

    def weights(self) -> dict[str, Array]:
        return {name: weight.data for name, weight in self.stepper.model.parameters().items()}

    def loss_and_speed(self) -> tuple[float, float]:
        """Of the steps since the last row. A GPU has to catch up first, which counts as theirs."""
        progress, began = self.progress, time.monotonic()
        loss = float(progress.loss_sum) / progress.tokens
        progress.step_seconds += time.monotonic() - began
        return loss, progress.tokens / max(progress.step_seconds, 1e-9)

    def refresh_figures(self) -> None:
        self.display.measured(*self.loss_and_speed())
        if estimate := self.forecast.after(self.progress):
            self.display.say(estimate)

    def record(self, rate: float, validating: bool) -> None:
        """Write a row about the steps since the last one."""
        progress, (loss, speed) = self.progress, self.loss_and_speed()
        progress.loss_sum, progress.tokens, progress.step_seconds = 0.0, 0, 0.0
        if progress.has_diverged(loss, self.settings.vocab_size, self.finished):
            self.give_up(f"the loss is {loss:.4g}")
        row = {"step": progress.step, "loss": loss, "tokens_per_second": round(speed, 1)}
        row |= {"rate": rate, "epoch": round(progress.step / self.batches.per_epoch, 3)}
        row["seconds"] = round(progress.seconds, 2)
        self.display.record(row, *self.outlook())
        if validating:
            row["val_loss"] = self.validation.loss()
            if not math.isfinite(row["val_loss"]):
                self.give_up("the validation loss is not finite")
            row["val_bleu"], samples = self.validation.translate()
            self.display.validated(row, samples[:SAMPLES_SHOWN])
            if row["val_loss"] < progress.best_val_loss:
                write_arrays(self.checkpoints.best, self.weights())
                progress.best_val_loss, progress.best_step = row["val_loss"], progress.step
        self.metrics.add(row)
        if time.monotonic() - self.drawn_at > SECONDS_BETWEEN_DRAWINGS:
            self.metrics.draw()
            self.drawn_at = time.monotonic()

    def steps_to_average(self, spare: int = 0) -> list[int]:
        """The regular checkpoints and the newest. One made by Ctrl-C must not change the result."""
        step, every = self.progress.step, self.settings.save_every
        return [*range(every, step, every), step][-self.settings.average - spare :]

    def save(self) -> None:
        weights, progress = self.weights(), self.progress
        if not self.stepper.device.xp.isfinite(self.stepper.optimizer.weights).all():
            self.give_up("the weights are not finite")
        progress.loss_sum = float(progress.loss_sum)
        state, facts = self.stepper.state()
        checkpoint = Checkpoint(weights, state, {"progress": asdict(progress), "stepper": facts})
        self.checkpoints.save(progress.step, checkpoint, keep=self.steps_to_average(spare=1))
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
        """The average of the last checkpoints becomes the run's model."""
        saved = self.checkpoints.steps("weights")
        steps = [step for step in self.steps_to_average() if step in saved]
        if len(steps) > 1:
            note(f"Averaging {len(steps)} checkpoints, from step {steps[0]} to {steps[-1]}.")
        with pieces.using(self.stepper.table):
            weights = self.checkpoints.average(steps)
        write_arrays(self.folder / WEIGHTS, weights)
        self.stepper.set_weights(weights)
