"""What a run folder calls a language model, its presets, and the settings that it lacks."""

from collections.abc import Mapping
from typing import Any

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.kernels.devices import Device
from minitransformer.language.decoding import CachedPass
from minitransformer.language.model import LanguageModel
from minitransformer.messages import UserError
from minitransformer.nn import ModelConfig
from minitransformer.runs.architecture import LANGUAGE_MODEL_NAME, Architecture, try_scoring
from minitransformer.runs.settings import Settings, parse


def build(config: ModelConfig, seed: int) -> Any:
    """A new model: by the user's `build`, if there is one."""
    return pieces.stand_ins().get("build", LanguageModel)(config, seed)


def try_generating(model: Any, device: Device) -> None:
    reader = CachedPass(model, device.xp)
    with no_grad():
        for context in ([2], [2, 3]):
            reader.next_logits(context)


LANGUAGE_MODEL = Architecture(LANGUAGE_MODEL_NAME, build, trials=(try_scoring, try_generating))

# Label smoothing is off because it raises the loss, which here is the score.
SMALL = Settings(
    vocab_size=4000,
    layers=2,
    d_model=128,
    d_ff=256,
    heads=4,
    max_length=64,
    norm="pre",
    branch_gain=0.3,
    mixed_signs=True,
    dropout=0,
    smoothing=0,
    batch_tokens=1024,
    steps=3000,
    warmup=200,
    rate_scale=1.6,
    cooldown=0.6,
    weight_decay=0.1,
    validate_every=500,
    save_every=500,
    average=1,
    best_by="loss",  # a short text is soon learned by heart
)
PRESETS = {
    "small": SMALL,
    # For a GPU and a large text: one stack of the paper's base model. Not tuned.
    "base": Settings(vocab_size=16_000, max_length=512, norm="pre", smoothing=0, best_by="loss"),
}
FOR_TRANSLATION = {"decoder_layers", "subword_dropout", "beam", "alpha", "max_ratio", "drop_copies"}


def preset_settings(preset: str) -> Settings:
    if preset not in PRESETS:
        raise UserError(f"--text has no preset {preset!r}. Choose {' or '.join(PRESETS)}.")
    return PRESETS[preset]


def refuse_translation_settings(changes: Mapping[str, Any]) -> None:
    """They would have no effect."""
    for key, value in changes.items():
        if key in FOR_TRANSLATION or (key == "best_by" and parse(key, value) in ("bleu", "chrf")):
            raise UserError(f"{key}={value} is for translation. Leave it out for a language model.")
