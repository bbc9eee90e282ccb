from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from minitransformer.cli.options import Beam, Device, Encoding
from minitransformer.messages import UserError, note, print_result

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
        str, Option(metavar="quick|recorded|long|paper", help="Seconds, up to hours, or GPU-days.")
    ] = "quick",
    data: Annotated[
        str | None, Option(metavar="NAME|PATH", help="In place of the size's own corpus.")
    ] = None,
    langs: Annotated[
        str | None, Option(metavar="en-de", help="Source and target, of a parallel corpus.")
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
            name,
            size=size,
            data=data,
            langs=langs,
            out=out,
            only=only or (),
            device=device,
            encoding=encoding,
        )
    except Interrupted as stop:
        note(str(stop))
        raise typer.Exit(130) from None
    print(results.table())


for name, summary in EXPERIMENTS.items():
    app.command(name, help=summary)(experiment)


@app.command()
def score_trees(
    gold: Annotated[Path, typer.Argument(help="The right trees, in Penn brackets.")],
    test: Annotated[Path, typer.Argument(help="A parser's trees for the same sentences.")],
    params: Annotated[
        Path | None, Option(metavar="FILE", help="EVALB's .prm file. By default, as COLLINS.prm.")
    ] = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Labelled recall, precision and F1 of a parser's trees, as EVALB counts them."""
    from minitransformer.experiments.parsing.params import COLLINS, read_params
    from minitransformer.experiments.parsing.score_files import compare_files, report

    rules = COLLINS if params is None else read_params(params, encoding)
    print(report(compare_files(gold, test, rules, encoding), rules))


@app.command()
def parse(
    folder: Annotated[Path, typer.Argument(help="The folder that `experiment parsing` wrote.")],
    draw: Annotated[
        Path | None, Option(metavar="DIR", help="Also save each line's tree there, as N.png.")
    ] = None,
    beam: Beam = None,
    device: Device = "auto",
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Parse each line of standard input with a trained parser, and print its tree."""
    import sys

    from minitransformer.data.text import stream_lines
    from minitransformer.experiments.parsing import Parser, draw_tree
    from minitransformer.experiments.parsing.words import split_words
    from minitransformer.inference.chunks import arriving_chunks
    from minitransformer.inference.output_files import save_figure

    parser, number = Parser.load(folder, device=device), 0
    if draw:
        draw = draw.expanduser()
        if taken := sorted(path.name for path in draw.glob("*.png") if path.stem.isdecimal()):
            raise UserError(f"--draw {draw} already holds {taken[0]}. Name another folder.")
        draw.mkdir(parents=True, exist_ok=True)
    for lines in arriving_chunks(stream_lines(sys.stdin.buffer, "standard input", encoding)):
        for tree in parser.parse([split_words(line, parser.ids) for line in lines], beam=beam):
            number += 1
            print_result(str(tree) if tree.children else "")
            if draw and tree.children:
                save_figure(draw_tree(tree), draw / f"{number}.png", dpi=110)
