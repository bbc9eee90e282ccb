"""Optimizers, and the paper's schedule for their learning rate."""

from minitransformer.optim.adam import Adam, adam_update, clip_norm
from minitransformer.optim.muon import Muon, orthogonalize
from minitransformer.optim.optimizer import Optimizer
from minitransformer.optim.schedules import learning_rate

__all__ = [
    "Adam",
    "Muon",
    "Optimizer",
    "adam_update",
    "clip_norm",
    "learning_rate",
    "orthogonalize",
]
