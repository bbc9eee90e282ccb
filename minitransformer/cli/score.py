from pathlib import Path
from typing import Annotated

from typer import Option

from minitransformer.cli.options import (
    Alpha,
    Device,
    Direction,
    Encoding,
    Model,
    TrustCode,
    Use,
    using_files,
)
from minitransformer.cli.streams import Output, json_line, line_writer, named_file
from minitransformer.messages import note


def score(
    source: Annotated[Path, Option(metavar="FILE", help="Sentences, one a line,")],
    target: Annotated[Path, Option(metavar="FILE", help="and the translations to score.")],
    model: Model = None,
    langs: Direction = None,
    output: Output = None,
    as_json: Annotated[
        bool, Option("--json", help="Print a JSON object for each pair, with each token's share.")
    ] = False,
    alpha: Alpha = None,
    use: Use = None,
    trust_code: TrustCode = False,
    device: Device = "auto",
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Print the log-probability that the model gives to each translation."""
    import numpy as np

    from minitransformer.inference.output_files import check_output_path
    from minitransformer.inference.scoring.pair_scores import pairs_in, score_in_chunks
    from minitransformer.inference.translator import Translator

    if output := named_file(output):
        check_output_path(output, "--output", inputs=[source, target])
    total, tokens, count = 0.0, 0, 0
    with using_files(use) as own:
        translator = Translator.load(
            model, langs=langs, device=device, own=own, trust_code=trust_code
        )
        chunks = score_in_chunks(translator, pairs_in(source, target, encoding), alpha)
        with line_writer(output) as write:
            for first_line, pairs, scores in chunks:
                write(
                    json_line({"line": number, "source": pair[0], **each.as_json()})
                    if as_json
                    else f"{each.log_probability:.4f}"
                    for number, (pair, each) in enumerate(
                        zip(pairs, scores, strict=True), first_line
                    )
                )
                total += sum(each.log_probability for each in scores)
                tokens += sum(len(each.ids) for each in scores)
                count += len(scores)
    note(f"{count:,} pair(s), {tokens:,} target tokens, perplexity {np.exp(-total / tokens):,.2f}.")
