"""Named recipes, and what a named corpus changes in them."""

from typing import Any

from minitransformer.messages import UserError
from minitransformer.runs.settings import Settings

BASE = Settings()
# For minutes on a CPU: a short warm-up, and a rate that is back at zero by the end.
SMALL = Settings(
    vocab_size=4000,
    layers=2,
    d_model=128,
    d_ff=256,
    heads=4,
    branch_gain=0.3,
    mixed_signs=True,
    batch_tokens=1024,
    steps=4000,
    warmup=400,
    rate_scale=0.9,
    cooldown=0.6,
    weight_decay=0.05,
    validate_every=1000,
    save_every=500,
    average=1,
)
PRESETS = {
    "small": SMALL,
    # The best that we know for minutes on a CPU. docs/records.md has its lead over `small`.
    "fast": SMALL.changed(
        {"optimizer": "muon", "momentum": 0.9, "batch_tokens": 2048, "steps": 1500, "norm": "pre"}
        | {"warmup": 40, "rate_scale": 0.85, "hold_rate": True, "cooldown": 0.9}
        | {"dropout": 0, "weight_decay": 0.2, "alpha": 1.4, "vocab_size": 8000}
    ),
    # Transformer-Tiny (Wu et al., 2021): its peak rate of 0.005 is equation 3 times 2.53.
    "tiny": Settings(
        vocab_size=10_000,
        layers=4,
        d_model=128,
        d_ff=256,
        heads=4,
        dropout=0.3,
        batch_tokens=8192,
        steps=8000,
        warmup=2000,
        rate_scale=2.53,
        eps=1e-8,
        log_every=20,
        validate_every=240,
        save_every=60,
        average=10,
    ),
    "base": BASE,
    "big": BASE.changed(
        {"d_model": 1024, "d_ff": 4096, "heads": 16, "dropout": 0.3}
        | {"steps": 300_000, "save_every": 600, "average": 20}
    ),
    # Section 6.3, on the Wall Street Journal alone. The paper tuned its dropout and rate too, but
    # does not say to what.
    "parser": BASE.changed(
        {"layers": 4, "d_model": 1024, "vocab_size": 16_000, "beam": 21, "alpha": 0.3}
    ),
}

FOR_CORPUS: dict[tuple[str, str], dict[str, Any]] = {
    # In the same minute, a narrower model that takes more steps learns more of the rare words.
    ("small", "phrasebook"): {"vocab_size": 3000, "d_model": 96, "d_ff": 192, "dropout": 0}
    | {"batch_tokens": 768, "steps": 1000, "warmup": 300, "rate_scale": 1.1}
    | {"log_every": 50, "validate_every": 500},
    ("small", "phrasebook-1"): {"steps": 600, "warmup": 100, "rate_scale": 0.45}
    | {"vocab_size": 2000, "log_every": 25, "validate_every": 200, "dropout": 0.02},
}
# Much of WMT is crawled, with misaligned and untranslated pairs among the rest.
WMT_CLEANING = {"max_ratio": 2.5, "drop_copies": True}
# What the paper changes for English-French (sections 5.1 and 6.1).
WMT_FRENCH: dict[str, dict[str, Any]] = {
    "base": {"vocab_size": 32_000},
    "big": {"vocab_size": 32_000, "dropout": 0.1},
}


def preset_settings(preset: str, corpus: str, languages: tuple[str, str]) -> Settings:
    if preset not in PRESETS:
        raise UserError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    settings = PRESETS[preset]
    if corpus == "wmt14":
        settings = settings.changed(WMT_CLEANING)
        if "fr" in languages:
            settings = settings.changed(WMT_FRENCH.get(preset, {}))
    return settings.changed(FOR_CORPUS.get((preset, corpus), {}))
