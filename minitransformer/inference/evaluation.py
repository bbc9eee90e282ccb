"""Translate a test set and score it."""

from collections.abc import Sequence
from pathlib import Path

from minitransformer.data.corpora import open_corpus
from minitransformer.data.text import Pair, read_parallel
from minitransformer.inference.translator import Translator
from minitransformer.messages import UserError, note
from minitransformer.runs.folder import model_folder, read_config
from minitransformer.search.scoring import Scores, score, with_paper_bleu


def score_pairs(
    translator: Translator,
    pairs: Sequence[Pair],
    test_set: str,
    *,
    beam: int | None = None,
    alpha: float | None = None,
    language: str | None = None,
) -> Scores:
    """Given the references' language, the paper's tokenised BLEU is taken too."""
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    translations = translator.translate(sources, beam=beam, alpha=alpha, name=test_set)
    scores = score(translations, references, test_set)
    return with_paper_bleu(scores, translations, references, language) if language else scores


def evaluate(
    model: str | Path | None = None,
    *,
    data: str | Path | None = None,
    source: str | Path | None = None,
    reference: str | Path | None = None,
    split: str = "test",
    langs: str | None = None,
    beam: int | None = None,
    alpha: float | None = None,
    encoding: str = "utf-8-sig",
    device: str = "auto",
) -> Scores:
    """Score a run folder, or the shipped model, on a corpus or on a pair of files.

    langs defaults to the model's own languages.
    """
    folder = model_folder(model)
    if split not in ("test", "val"):
        raise UserError(f"--split {split}: choose test or val.")
    if data is not None and source is None and reference is None:
        trained = read_config(folder)[0].langs
        corpus = open_corpus(data, langs or trained, encoding=encoding)
        if "-".join(corpus.languages) != trained:
            note(f"Warning: the model translates {trained}, but is scored on {langs}.")
        pairs, language = list(corpus.pairs(split)), corpus.languages[1]
        test_set = f"{corpus.description}, {corpus.split_name(split)}"
    elif data is None and source is not None and reference is not None:
        files = Path(source).expanduser(), Path(reference).expanduser()
        pairs, test_set = list(read_parallel(*files, encoding)), str(source)
        language = read_config(folder)[0].langs.partition("-")[2]
    else:
        raise UserError("Give either --data, or both --source and --reference.")
    translator = Translator.load(folder, device=device)
    return score_pairs(translator, pairs, test_set, beam=beam, alpha=alpha, language=language)
