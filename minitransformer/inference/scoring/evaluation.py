"""Score a model's translations of a test set, or a file of translations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from minitransformer.data.languages import split_languages
from minitransformer.data.readers.direction import check_model_languages
from minitransformer.data.readers.test_sets import read_hypotheses
from minitransformer.data.text import Pair, pair_lines
from minitransformer.files import write_atomically
from minitransformer.inference.output_files import check_output_path
from minitransformer.inference.scoring.references import (
    Files,
    TestSet,
    open_test_set,
    with_references,
)
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError
from minitransformer.pieces import Table
from minitransformer.runs.folder import model_folder, read_config
from minitransformer.search.bleu_tokenizers import BY_LANGUAGE, bleu_tokenizer, plain_code
from minitransformer.search.scoring import Scores, score, with_paper_bleu


def score_pairs(
    translator: Translator,
    pairs: Sequence[Pair],
    test_set: str,
    *,
    beam: int | None = None,
    alpha: float | None = None,
    language: str | None = None,
    target_language: str | None = None,
) -> Scores:
    """Given `language`, that of the references, the paper's tokenised BLEU is taken too.

    `target_language` only chooses BLEU's tokenizer, for a translator that knows no languages.
    """
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    translations = translator.translate(sources, beam=beam, alpha=alpha, name=test_set)
    known = language or target_language or translator.languages[1]
    scores = score(translations, references, test_set, language=known)
    return with_paper_bleu(scores, translations, references, language) if language else scores


def score_translations(
    translations: Sequence[str], test_set: TestSet, tokenize: str | None = None
) -> Scores:
    (first, *more), language = test_set.references, test_set.language
    scores = score(
        translations,
        first,
        test_set.name,
        language=language,
        tokenize=tokenize,
        more_references=more,
    )
    if not language or plain_code(language) in BY_LANGUAGE:  # Moses's tokenizer needs spaces
        return scores
    return with_paper_bleu(scores, translations, first, language, more_references=more)


def evaluate(
    model: str | Path | None = None,
    *,
    data: str | Path | None = None,
    source: str | Path | None = None,
    reference: Files | None = None,
    hypotheses: str | Path | None = None,
    split: str = "test",
    langs: str | None = None,
    columns: str | None = None,
    tokenize: str | None = None,
    save: str | Path | None = None,
    beam: int | None = None,
    alpha: float | None = None,
    encoding: str = "utf-8-sig",
    device: str = "auto",
    own: Table | None = None,
    trust_code: bool = False,
) -> Scores:
    """Score a model, or else the shipped one, on a corpus or on files.

    `reference` is one file or several. `hypotheses` is a file of translations to score in place of
    the model's, and `save` a file to keep the model's in. langs defaults to the model's own.
    """
    config = read_config(model_folder(model), langs=langs)[0]
    references = [reference] if isinstance(reference, str | Path) else list(reference or [])
    if tokenize is not None:
        bleu_tokenizer(None, tokenize)  # refuse a bad name before the long work
    if hypotheses is not None and (own or (save, beam, alpha) != (None, None, None)):
        raise UserError(
            "With --hypotheses no model runs: leave out --save, --beam, --alpha and --use."
        )
    if save is not None:
        save = Path(save).expanduser()
        check_output_path(save, "--save", inputs=[data, source, *references])

    if hypotheses is not None and data is None:
        if not references:
            raise UserError("Give --reference or --data, to score the --hypotheses against.")
        language = _language_of(references[0], langs or (None if model is None else config.langs))
        lines = read_hypotheses(Path(hypotheses).expanduser(), encoding)
        lines, sets = with_references(lines, hypotheses, references, encoding, language or None)
        return score_translations(lines, TestSet(str(hypotheses), [], sets, language), tokenize)

    opened = partial(
        open_test_set,
        config,
        data=data,
        source=source,
        reference=references,
        langs=langs,
        columns=columns,
        encoding=encoding,
    )
    if hypotheses is not None:
        lines = read_hypotheses(Path(hypotheses).expanduser(), encoding)
        test_set = opened(split=split, models=[] if model is None else [model])
        if model is None and split == "test" and len(lines) > len(test_set.sources):
            whole = opened(split="all")  # as a model that never saw the corpus translates it
            test_set = whole if len(lines) == len(whole.sources) else test_set
        pairs = list(pair_lines(lines, test_set.references[0], str(hypotheses), test_set.name))
        test_set = replace(
            test_set,
            name=f"{hypotheses} on {test_set.name}",
            references=[[pair[1] for pair in pairs]],
        )
        return score_translations([pair[0] for pair in pairs], test_set, tokenize)

    check_model_languages(config.langs, langs)
    test_set = opened(split=split, models=[model])
    translator = Translator.load(model, langs=langs, device=device, own=own, trust_code=trust_code)
    lines = translator.translate(test_set.sources, beam=beam, alpha=alpha, name=test_set.name)
    if save is not None:
        write_atomically(save, "".join(f"{line}\n" for line in lines).encode())
    return score_translations(lines, test_set, tokenize)


def _language_of(reference: str | Path, langs: str | None) -> str:
    """The target of `langs`, or else a language that needs a tokenizer of its own, as in ref.zh."""
    if langs:
        return split_languages(langs)[1]
    suffix = Path(Path(reference).name.removesuffix(".gz")).suffix[1:]
    return suffix if plain_code(suffix) in BY_LANGUAGE else ""
