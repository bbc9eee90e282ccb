"""`compare`: several runs on one test set, with significance, and their curves in one picture."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minitransformer.inference.output_files import check_picture_path, save_figure
from minitransformer.inference.references import Files, open_test_set, warn_of_other_languages
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note, visible
from minitransformer.pieces import Table
from minitransformer.runs.folder import model_folder, read_config
from minitransformer.search.bleu_tokenizers import bleu_tokenizer
from minitransformer.search.scoring import warn_of_misleading_text
from minitransformer.search.significance import MAX_SENTENCES, Estimate, paired_bootstrap
from minitransformer.training.reporting.metrics import read_metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNIFICANT = 0.05
PANELS = {
    "loss": "Training loss, label-smoothed",
    "val_loss": "Validation loss",
    "val_bleu": "Validation BLEU, greedy",
}


@dataclass(frozen=True)
class Compared:
    model: str
    bleu: Estimate
    chrf: Estimate


@dataclass(frozen=True)
class Comparison:
    """The first of `models` is the baseline, against which each p-value is taken."""

    test_set: str
    sentences: int
    models: list[Compared]
    bleu_signature: str
    chrf_signature: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        width = max(len(name) for name in ["model", *(each.model for each in self.models)])
        row = f"{{:<{width}}}  {{:<15}}  {{:<9}}  {{:<15}}  {{}}".format
        rows = [row(each.model, *cells(each.bleu), *cells(each.chrf)) for each in self.models]
        return "\n".join(
            [
                f"{self.test_set}, {self.sentences:,} sentences",
                row("model", "  BLEU", "p", "  chrF", "p"),
                *rows,
                f"± is the 95% interval. * marks p < {SIGNIFICANT}: the choice of test sentences "
                "is unlikely",
                "to explain the difference from the baseline. Another training seed still might.",
                f"BLEU  {self.bleu_signature}",
                f"chrF  {self.chrf_signature}",
            ]
        )

    def figure(self) -> "Figure":
        """Each run's curves, from its folder's metrics.jsonl."""
        from minitransformer.inference.attention_figure import NotebookFigure

        figure = NotebookFigure(figsize=(12, 4), dpi=110, layout="constrained")
        panels, lines, labels = figure.subplots(1, len(PANELS)), [], []
        for number, each in enumerate(self.models):
            rows = read_metrics(model_folder(each.model))
            for axes, key in zip(panels, PANELS, strict=True):
                steps, values = ([row[k] for row in rows if key in row] for k in ("step", key))
                marker = "." if key.startswith("val_") or len(steps) == 1 else ""
                dashes = ("-", "--", ":")[number // 10 % 3]  # there are ten colours
                [line] = axes.plot(steps, values, f"C{number % 10}{marker}{dashes}")
            lines.append(line)
            curves = "" if rows else ", no curves"
            labels.append(f"{visible(each.model)} (BLEU {each.bleu.score:.1f}{curves})")
        for axes, title in zip(panels, PANELS.values(), strict=True):
            axes.set(title=title, xlabel="step")
            axes.set_xlim(left=0)
            axes.grid(alpha=0.3)
        legend = figure.legend(lines, labels, loc="outside lower center", ncols=min(len(lines), 3))
        for text in legend.get_texts():
            text.set_parse_math(False)  # a $ in a folder's name is text
        return figure


def cells(estimate: Estimate) -> tuple[str, str]:
    p = estimate.p_value
    shown = "baseline" if p is None else f"{p:.4f}{'*' if p < SIGNIFICANT else ''}"
    return f"{estimate.score:6.2f} ± {estimate.margin:.2f}", shown


def compare(
    models: Sequence[str | Path],
    *,
    data: str | Path | None = None,
    source: str | Path | None = None,
    reference: Files | None = None,
    split: str = "test",
    langs: str | None = None,
    columns: str | None = None,
    tokenize: str | None = None,
    picture: str | Path | None = None,
    beam: int | None = None,
    alpha: float | None = None,
    encoding: str = "utf-8-sig",
    device: str = "auto",
    own: Table | None = None,
    trust_code: bool = False,
) -> Comparison:
    """Score each model as `evaluate` does, and test its difference from the first.

    A piece in `own` that some of the runs were trained with is given to those runs alone.
    """
    if isinstance(models, str | Path) or len(models) < 2:
        raise UserError("Give two or more models to compare. For one, use evaluate.")
    configs = [read_config(model_folder(model))[0] for model in models]
    if picture is not None:
        picture = Path(picture).expanduser()
        check_picture_path(picture, "--picture")
    test_set = open_test_set(
        configs[0],
        data=data,
        source=source,
        reference=reference,
        split=split,
        langs=langs,
        columns=columns,
        encoding=encoding,
    )
    if (count := len(test_set.sources)) > MAX_SENTENCES:
        raise UserError(
            f"{test_set.name} has {count:,} sentences, and the limit is {MAX_SENTENCES:,}."
        )
    tokenizer = bleu_tokenizer(test_set.language, tokenize)

    # All are opened first, so that a refusal does not come after an hour of translating.
    trained_with = {name for config in configs for name in config.code or {}}
    translators = []
    for model, config in zip(models, configs, strict=True):
        warn_of_other_languages(config, langs or configs[0].langs, str(model))
        of_others = trained_with - set(config.code or {})
        its_own = {name: each for name, each in (own or {}).items() if name not in of_others}
        translators.append(
            Translator.load(model, device=device, own=its_own, trust_code=trust_code)
        )
    systems = []
    for model, translator in zip(models, translators, strict=True):
        note(f"Translating with {model}.")
        systems.append(
            translator.translate(test_set.sources, beam=beam, alpha=alpha, name=test_set.name)
        )

    warn_of_misleading_text(
        systems[0], test_set.references, tokenizer if tokenize is None else None
    )
    (bleu_signature, bleus), (chrf_signature, chrfs) = paired_bootstrap(
        systems, test_set.references, tokenizer
    )
    compared = [Compared(*each) for each in zip(map(str, models), bleus, chrfs, strict=True)]
    result = Comparison(test_set.name, count, compared, bleu_signature, chrf_signature)
    if picture is not None:
        save_figure(result.figure(), picture)
        note(f"Drew the runs' curves in {picture}.")
        if len({translator.tokenizer.model for translator in translators}) > 1:
            note("Their vocabularies differ, so their losses per token cannot be compared.")
    return result
