"""What you change is what runs: a faster way is used only where it agrees with the readable one.

comparison.py   the one comparison, which kernels, caches, worker processes and CUDA graphs all use
probes.py       made-up inputs and weights to compare on
changes.py      which parts of a model are a user's own
decoding.py     whether a key-value cache changes a model's logits
"""
