"""Table 1: the cost and the path length of attention, recurrence and convolution."""

from dataclasses import asdict
from functools import partial

from minitransformer.experiments.layers.drawing import figure
from minitransformer.experiments.layers.kinds import TIMED, TRACED
from minitransformer.experiments.layers.paths import Tracing, trace
from minitransformer.experiments.layers.report import table
from minitransformer.experiments.layers.timing import Timing, time_layer
from minitransformer.experiments.study import Study

__all__ = ["DATA", "figure", "measure", "table"]

DATA = {"quick": None, "recorded": None, "paper": None}
LENGTHS = (16, 32, 64, 128, 256, 512, 1024, 2048)
# Two widths, since the claim is that the length at which attention loses grows with the width.
TIMINGS = {
    "quick": [Timing(64, LENGTHS[:6], sentences=2, seconds=0.005)],
    "recorded": [Timing(64, LENGTHS[:7]), Timing(256, LENGTHS[:7])],
    "paper": [Timing(512, LENGTHS, repeats=5)],
}
TRACINGS = {"quick": Tracing((9, 27)), "recorded": Tracing(), "paper": Tracing()}


def measure(study: Study) -> None:
    for timing in TIMINGS[study.size]:
        for kind in TIMED:
            make = partial(time_layer, kind, timing, study.device)
            study.measure(f"time-{kind}-d{timing.width}", asdict(timing), make)
    tracing = TRACINGS[study.size]
    for kind in TRACED:
        study.measure(f"path-{kind}", asdict(tracing), partial(trace, kind, tracing, study.device))
