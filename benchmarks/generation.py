"""Greedy generation from three published models: ours, and transformers' generate.

    python benchmarks/generation.py [--models gpt2 llama t5] [--tokens N] [--rounds N]

Both have the same weights in float32, a key-value cache, one prompt and every core, and are timed
from text to text with the model loaded. They take turns, after a warm-up, and the median counts.
Needs the `models` and `oracles` extras.
"""

import argparse
import sys
import time
from collections.abc import Callable
from statistics import median

import torch
import transformers
from threadpoolctl import threadpool_limits

from minitransformer import Sampling, TextGenerator
from minitransformer.kernels.cpu.threads import core_count

TEXT = (
    "The old lighthouse stood at the end of a narrow road, and every evening the keeper climbed"
    " its steps to light the lamp for the ships that were coming home."
)
MODELS = {
    "gpt2": ("openai-community/gpt2", TEXT),
    "llama": ("HuggingFaceTB/SmolLM2-135M-Instruct", TEXT),
    "t5": ("google-t5/t5-small", f"translate English to German: {TEXT}"),
}


def seconds(generate: Callable[[int], str], tokens: int) -> tuple[float, str]:
    time.sleep(0.3)  # the other library's threads spin for a moment before they sleep
    start = time.perf_counter()
    output = generate(tokens)
    return time.perf_counter() - start, output


def compare(family: str, tokens: int, rounds: int) -> str:
    name, text = MODELS[family]
    model = TextGenerator.load(f"hf:{name}", device="cpu")
    kind = "Seq2SeqLM" if model.answers else "CausalLM"
    peer = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    # Neither may end its text, so both write every token.
    model.tokenizer.suppressed = [*model.tokenizer.suppressed, *model.tokenizer.stops]

    def ours(tokens: int) -> str:
        return model.generate(text, tokens, Sampling(temperature=0))

    @torch.inference_mode()
    def theirs(tokens: int) -> str:
        prompt = tokenizer(text, return_tensors="pt")
        [ids] = peer.generate(
            **prompt, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False
        )
        clean = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return tokenizer.decode(ids[-tokens:], **clean)

    ours(2), theirs(2)
    runs = [[seconds(side, tokens) for side in (ours, theirs)] for _ in range(rounds)]
    if any(our[1] != their[1] for our, their in runs):
        sys.exit(f"{name}: the two wrote different text.")
    our_rate, their_rate = (tokens / median(run[side][0] for run in runs) for side in (0, 1))
    return f"| {name} | {our_rate:.1f} | {their_rate:.1f} | {our_rate / their_rate:.2f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=core_count())
    options = parser.parse_args()

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(options.threads)
    print(f"{options.threads} threads, transformers {transformers.__version__}, tokens a second")
    print("| Model | Ours | transformers | Ratio |\n|---|---|---|---|")
    with threadpool_limits(options.threads):
        for family in options.models:
            print(compare(family, options.tokens, options.rounds), flush=True)


if __name__ == "__main__":
    main()
