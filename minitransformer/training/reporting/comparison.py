"""`compare`: several runs on one test set, with significance, and their curves in one picture."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from minitransformer.data.readers.direction import check_model_languages
from minitransformer.files import write_atomically
from minitransformer.inference.output_files import (
    check_output_path,
    check_picture_path,
    save_figure,
)
from minitransformer.inference.scoring.references import Files, open_test_set
from minitransformer.inference.scoring.significance import (
    MAX_SENTENCES,
    Estimate,
    over_seeds,
    paired_bootstrap,
    t_test,
)
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note
from minitransformer.pieces import Table
from minitransformer.runs.folder import CONFIG, RunConfig, model_folder, read_config
from minitransformer.search.bleu_tokenizers import bleu_tokenizer
from minitransformer.search.scoring import warn_of_subwords, with_like_accents
from minitransformer.training.reporting.comparison_result import (
    TABLE_SUFFIXES,
    Compared,
    Comparison,
    runs_of,
)
from minitransformer.training.reporting.progress import run_is_finished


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
    table: str | Path | None = None,
    beam: int | None = None,
    alpha: float | None = None,
    encoding: str = "utf-8-sig",
    device: str = "auto",
    own: Table | None = None,
    trust_code: bool = False,
) -> Comparison:
    """Score each model as `evaluate` does, and test its difference from the first.

    A folder of seeds is one model. A piece in `own` that some of the runs were trained with is
    given to those runs alone.
    """
    models = [models] if isinstance(models, str | Path) else models
    groups = [runs_of(model) for model in models]
    runs = [run for group in groups for run in group]
    if len(runs) < 2:
        raise UserError("Give two or more models to compare. For one, use evaluate.")
    # A published model may know several directions, so the runs' own is the default.
    configs = [config for each in zip(models, groups, strict=True) for config in configs_of(*each)]
    direction = langs or min(configs, key=lambda config: not config.data).langs
    configs = [read_config(model_folder(run), langs=direction)[0] for run in runs]
    if table is not None:
        table = Path(table).expanduser()
        check_output_path(table, "--table")
        if table.suffix.lower() not in TABLE_SUFFIXES:
            raise UserError(f"--table {table}: the name must end in {', '.join(TABLE_SUFFIXES)}.")
    if picture is not None:
        picture = Path(picture).expanduser()
        check_picture_path(picture, "--picture")
    for run, config in zip(runs, configs, strict=True):
        check_model_languages(config.langs, direction, str(run))
    test_set = open_test_set(
        configs[0],
        data=data,
        source=source,
        reference=reference,
        split=split,
        langs=langs,
        columns=columns,
        encoding=encoding,
        models=runs,
    )
    if (count := len(test_set.sources)) > MAX_SENTENCES:
        raise UserError(
            f"{test_set.name} has {count:,} sentences, and the limit is {MAX_SENTENCES:,}."
        )
    tokenizer = bleu_tokenizer(test_set.language, tokenize, test_set.references[0])

    # All are opened first, so that a refusal does not come after an hour of translating.
    trained_with = {name for config in configs for name in config.code or {}}
    translators = []
    for model, config in zip(runs, configs, strict=True):
        of_others = trained_with - set(config.code or {})
        its_own = {name: each for name, each in (own or {}).items() if name not in of_others}
        translators.append(
            Translator.load(
                model, langs=direction, device=device, own=its_own, trust_code=trust_code
            )
        )
    systems = []
    for model, translator in zip(runs, translators, strict=True):
        note(f"Translating with {model}.")
        systems.append(
            translator.translate(test_set.sources, beam=beam, alpha=alpha, name=test_set.name)
        )

    warn_of_subwords(systems[0], test_set.references)
    translations, references = with_like_accents(systems, test_set.references)
    (bleu_signature, bleus), (chrf_signature, chrfs) = paired_bootstrap(
        translations, references, tokenizer
    )
    scores = by_model(bleus, groups), by_model(chrfs, groups)
    compared = [Compared(*each) for each in zip(map(str, models), *scores, strict=True)]
    result = Comparison(test_set.name, count, compared, bleu_signature, chrf_signature)
    if table is not None:
        write_atomically(table, result.table(table.suffix.lower()).encode())
        note(f"Wrote the table to {table}.")
    if picture is not None:
        save_figure(result.figure(), picture)
        note(f"Drew the runs' curves in {picture}.")
        if len({translator.tokenizer.model for translator in translators}) > 1:
            note("Their vocabularies differ, so their losses per token cannot be compared.")
    return result


def configs_of(model: str | Path, runs: list[str | Path]) -> list[RunConfig]:
    """Seeds make one model only if all are finished, and differ in nothing else."""
    if runs == [model]:
        return [read_config(model_folder(model))[0]]
    for run in map(Path, runs):
        if not (run / CONFIG).exists() or not run_is_finished(run):
            raise UserError(f"{run} is not finished. Use train --resume --out {model}.")
    configs = [read_config(Path(run))[0] for run in runs]
    recipes = [
        (c.settings.changed({"threads": 0}), c.minutes, c.data_fingerprint, c.code) for c in configs
    ]
    for other, recipe in zip(runs, recipes, strict=True):
        if recipe != recipes[0]:
            raise UserError(f"{other} has other settings, data or code than {runs[0]}.")
    return configs


def by_model(of_runs: list[Estimate], groups: list[list[str | Path]]) -> list[Estimate]:
    """Where the baseline or a model has seeds, the test across them replaces the bootstrap's."""
    remaining, found = iter(of_runs), []
    baseline = [each.score for each in of_runs[: len(groups[0])]]
    for number, group in enumerate(groups):
        estimates = [next(remaining) for _ in group]
        scores = [each.score for each in estimates]
        estimate = over_seeds(scores) if len(scores) > 1 else estimates[0]
        if number and len(scores) + len(baseline) > 2:
            estimate = replace(estimate, p_value=t_test(scores, baseline))
        found.append(estimate)
    return found
