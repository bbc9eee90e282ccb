"""How closely an exported model agrees with ours, on Multi30k test2016.

    python benchmarks/export_agreement.py [MODEL] [--sentences N]

Logits are compared at every position of the reference translations. Greedy translations are
compared token for token, each peer's cut at our limit for that sentence, which they set by batch.
Both peers read the text with the exported tokenizer. Needs the `oracles` extra.
"""

import argparse
import tempfile
from pathlib import Path

import ctranslate2
import numpy as np
import torch
import transformers

from minitransformer import Translator, export
from minitransformer.autograd import no_grad
from minitransformer.data.corpora import open_corpus
from minitransformer.data.tokenizer import END
from minitransformer.nn import Batch
from minitransformer.runs.training_lines import EXTRA_LENGTH

BATCH = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", help="a run folder; by default the shipped model")
    parser.add_argument("--sentences", type=int, metavar="N", help="use only the first N")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    pairs = list(open_corpus("multi30k", "en-de").pairs("test"))[: arguments.sentences]
    pairs.sort(key=lambda pair: len(pair[0]))
    ours = Translator.load(arguments.model, device="cpu")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, torch.no_grad():
        folder = export(arguments.model, out=Path(scratch, "marian"))
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        converted = converter.convert(str(Path(scratch, "ctranslate2")))
        engine = ctranslate2.Translator(converted, compute_type="float32")
        results = [
            compare(pairs[start : start + BATCH], ours, tokenizer, model, engine)
            for start in range(0, len(pairs), BATCH)
        ]

    print(f"Multi30k test2016, {len(pairs):,} sentences")
    print(f"transformers {transformers.__version__}, CTranslate2 {ctranslate2.__version__}")
    print(f"Largest logit difference in transformers: {np.max([gap for gap, _ in results]):.1e}")
    for name in results[0][1]:
        same = sum(counts[name] for _, counts in results)
        print(f"Identical {name}: {same:,} of {len(pairs):,} ({same / len(pairs):.1%})")


def compare(pairs, ours, tokenizer, model, engine) -> tuple[float, dict[str, int]]:
    """One batch's largest logit difference, and how many of its sentences agree in each way."""
    lines, references = map(list, zip(*pairs, strict=True))
    longest = ours.settings.max_length
    sources = [[*ids, END] for ids in ours.tokenizer.encode(lines)]
    targets = [[*ids, END] for ids in ours.tokenizer.encode(references)]
    inputs = tokenizer(
        lines, text_target=references, padding=True, truncation=True, return_tensors="pt"
    )
    real = inputs["labels"] != tokenizer.pad_token_id
    with no_grad():
        logits = ours.model.logits(Batch.of(sources, targets)).data
    gap = np.abs(model(**inputs).logits[real][:, :-1].numpy() - logits).max()  # all but <pad>

    greedy = ours.search(sources, beam=1)
    limits = [min(len(source) + EXTRA_LENGTH, longest) for source in sources]
    del inputs["labels"]
    generated = model.generate(**inputs, num_beams=1, max_length=max(limits) + 1).tolist()
    their_sources = tokenizer(lines, truncation=True)["input_ids"]
    translated = engine.translate_batch(
        [tokenizer.convert_ids_to_tokens(ids) for ids in their_sources],
        beam_size=1,
        disable_unk=True,
        max_decoding_length=max(limits),
    )

    def count_same(outputs: list[list[int]]) -> int:
        rows = zip(outputs, limits, greedy, strict=True)
        return sum(output[:limit] == expected for output, limit, expected in rows)

    return gap, {
        "source tokens": sum(a == b for a, b in zip(sources, their_sources, strict=True)),
        "greedy translations in transformers": count_same(
            [row[1 : [*row, END].index(END)] for row in generated]
        ),
        "greedy translations in CTranslate2": count_same(
            [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in translated]
        ),
    }


if __name__ == "__main__":
    main()
