from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from minitransformer.cli.options import Device, Encoding
from minitransformer.messages import note

app = typer.Typer(
    help="Rerun the paper's experiments in small.", no_args_is_help=True, rich_markup_mode=None
)

EXPERIMENTS = {
    "layers": "Table 1: time and path length of attention, recurrence and convolution.",
    "baselines": "Table 2: the Transformer against its predecessors, at equal compute.",
    "ablations": "Table 3: change one thing at a time, with three seeds each.",
    "heads": "What each head attends to, and what is lost without it.",
    "parsing": "Table 4: constituency parsing with the same model.",
}


def experiment(
    context: typer.Context,
    size: Annotated[
        str, Option(metavar="quick|recorded|paper", help="Seconds, up to hours, or GPU-days.")
    ] = "quick",
    data: Annotated[
        str | None, Option(metavar="NAME|PATH", help="In place of the size's own corpus.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default, runs/NAME-SIZE. It is resumed.")
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Make only the measurements with this in their name."),
    ] = None,
    device: Device = "auto",
    encoding: Encoding = "utf-8-sig",
) -> None:
    from minitransformer.experiments import run
    from minitransformer.training.interruption import Interrupted

    name = str(context.info_name)
    try:
        results = run(
            name, size=size, data=data, out=out, only=only or (), device=device, encoding=encoding
        )
    except Interrupted as stop:
        note(str(stop))
        raise typer.Exit(130) from None
    print(results.table())


for name, summary in EXPERIMENTS.items():
    app.command(name, help=summary)(experiment)
