"""Train a translator with a loop that you can read and change: python examples/train.py

It learns the generated phrasebook in about a minute, on a GPU if there is one.
"""

import argparse

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.data import phrasebook
from minitransformer.data.batches import token_batches
from minitransformer.data.tokenizer import END, train_tokenizer
from minitransformer.kernels.devices import open_device
from minitransformer.nn import Batch, ModelConfig, Noise, Tokens, Transformer
from minitransformer.optim import Adam, learning_rate
from minitransformer.randomness import Key
from minitransformer.search import beam_search, start_decoding
from minitransformer.search.scoring import bleu

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1200)
parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
args = parser.parse_args()
device = open_device(args.device)
xp = device.xp  # NumPy or CuPy

# From text to batches. Each sentence becomes a list of subword ids that ends with END.
train, test = phrasebook.pairs("train"), phrasebook.pairs("test")[:200]
tokenizer = train_tokenizer([line for pair in train for line in pair], 2000)


def encode(lines: list[str]) -> list[list[int]]:
    return [[*ids, END] for ids in tokenizer.encode(lines)]


sources, targets = encode([pair[0] for pair in train]), encode([pair[1] for pair in train])
lengths = np.array([max(len(a), len(b)) for a, b in zip(sources, targets, strict=True)])
batches = token_batches(lengths, 512)  # each has sentences of about one length
order = np.random.default_rng(0).permutation(len(batches))

config = ModelConfig(tokenizer.size, layers=1, d_model=96, d_ff=192, heads=4, mixed_signs=True)
model = Transformer(config)
adam = Adam(*model.flatten(xp))

# The device's tuned kernels. Without this line the readable ops give the same result, more slowly.
with pieces.using(device.table()):
    for step in range(1, args.steps + 1):
        chosen = batches[order[step % len(order)]]
        batch = Batch.of([sources[i] for i in chosen], [targets[i] for i in chosen], xp)
        dropout = Noise(rate=0.02, key=Key(seed=0, step=step))
        loss = model.loss(batch, dropout, smoothing=0.1) / len(batch.labels)
        loss.backward()
        fade = min(1, 2 * (1 - step / (args.steps + 1)))  # down to zero over the second half
        adam.step(learning_rate(step, config.d_model, warmup=200) * fade)
        if step % 100 == 0:
            print(f"step {step}  loss {loss.item():.3f}")

    english, german = [pair[0] for pair in test], [pair[1] for pair in test]
    with no_grad():
        decoder = start_decoding(model, Tokens.of(encode(english), xp))
        found = beam_search(decoder, limits=np.full(len(test), 30), beam=4, alpha=0.6)

translations = tokenizer.decode(found)
for source, translation in list(zip(english, translations, strict=True))[:4]:
    print(f"{source}\n  -> {translation}")
print(f"BLEU {bleu(translations, german):.1f}")
