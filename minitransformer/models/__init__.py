"""Published models, built from nn/. Read marian.py, gpt2.py, llama.py, then t5.py.

base.py        what an architecture offers; layers.py has the layers that several share
weights.py     from published weights to our layers, and back
tokenizer.py   a published vocabulary
folder.py      a model's files; hub.py downloads them
lora.py        adapters, for these models and for the paper's
"""
