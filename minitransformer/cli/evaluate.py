from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from minitransformer.cli.options import (
    Alpha,
    Beam,
    Device,
    Encoding,
    Model,
    TrustCode,
    Use,
    using_files,
)
from minitransformer.cli.streams import json_line
from minitransformer.messages import print_result

# `compare` takes these too.
Data = Annotated[str | None, Option(metavar="NAME|PATH", help="A corpus, as in train.")]
Source = Annotated[Path | None, Option(metavar="FILE", help="Or lines to translate,")]
Reference = Annotated[
    list[Path] | None, Option(metavar="FILE", help="and their references. Repeat it for several.")
]
Split = Annotated[str, Option(metavar="test|val|all", help="Which part of --data.")]
Langs = Annotated[
    str | None, Option(metavar="en-de", help="Of the test set. By default, the model's.")
]
Columns = Annotated[
    str | None, Option(metavar="A,B", help="A table's source and target, by heading or number.")
]
Tokenize = Annotated[
    str | None, Option(metavar="NAME", help="sacreBLEU's tokenizer. By default, the language's.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def evaluate(
    model: Model = None,
    data: Data = None,
    source: Source = None,
    reference: Reference = None,
    split: Split = "test",
    langs: Langs = None,
    beam: Beam = None,
    alpha: Alpha = None,
    as_json: AsJson = False,
    device: Device = "auto",
    encoding: Encoding = "utf-8-sig",
    columns: Columns = None,
    tokenize: Tokenize = None,
    hypotheses: Annotated[
        Path | None, Option(metavar="FILE", help="Score these translations, and run no model.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the model's translations there.")
    ] = None,
    use: Use = None,
    trust_code: TrustCode = False,
) -> None:
    """Translate a test set, and print its sacreBLEU, chrF and the paper's tokenised BLEU."""
    from minitransformer.inference.scoring import evaluation

    with using_files(use) as own:
        scores = evaluation.evaluate(
            model,
            data=data,
            source=source,
            reference=reference,
            hypotheses=hypotheses,
            split=split,
            langs=langs,
            columns=columns,
            tokenize=tokenize,
            save=save,
            beam=beam,
            alpha=alpha,
            encoding=encoding,
            device=device,
            own=own,
            trust_code=trust_code,
        )
    print_result(json_line(asdict(scores)) if as_json else str(scores))
