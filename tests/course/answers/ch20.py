from tests.course.planted import right, wrong

STACK = """
def causal_stack(model, prefix, noise):
    layout = prefix.layout
    h = model.embedding(prefix.ids, layout.positions, noise)
    for i in range(len(model.layers)):
        h = model.layers[i](h, Scope(layout, layout, True), noise)
    if model.norm is not None:
        h = model.norm(h)
    return h
"""
WINDOWS = """
def cut_windows(tokens, length, offset):
    starts = range(offset, len(tokens) - length + 1, length)
    return np.stack([tokens[start : start + length] for start in starts])
"""
BITS = """
def bits_per_byte(nats, text):
    return nats * math.log2(math.e) / len(bytes(text, "utf8"))
"""
TEMPERATURE = """
def tempered_softmax(logits, temperature):
    if not temperature:
        out = np.zeros(len(logits))
        out[np.argmax(logits)] = 1
        return out
    z = logits / temperature
    e = np.exp(z - np.max(z))
    return e / np.sum(e)
"""
TOP_K = """
def keep_top_k(logits, k):
    out = np.full_like(logits, -np.inf)
    best = np.argsort(logits)[-k:]
    out[best] = logits[best]
    return out
"""
TOP_P = """
def keep_top_p(probabilities, p):
    out, total = np.zeros_like(probabilities), 0
    for token in np.argsort(probabilities)[::-1]:
        out[token] = probabilities[token]
        total += probabilities[token]
        if total >= p:
            break
    return out / total
"""
SLIDE = """
def slide_context(context, token, max_length):
    longer = context + [token]
    if len(longer) > max_length - 1:
        return longer[len(longer) - max_length // 2 :]
    return longer
"""
WRITE = """
def write_tokens(next_logits, prompt, count, max_length, sampling, rng):
    out, seen = [], list(prompt)
    while len(out) < count:
        p = next_token_probabilities(next_logits(seen), sampling)
        out.append(rng.multinomial(1, p).argmax())
        seen = slide_context(seen, out[-1], max_length)
    return out
"""
FIT = """
def fit_power_law(sizes, losses):
    (slope, intercept), covariance = np.polyfit(np.log(sizes), np.log(losses), 1, cov=True)
    return np.exp(intercept), -slope, covariance[0, 0] ** 0.5
"""

ANSWERS = [
    right("20.1", STACK),
    wrong("20.1", "mask-wiring", STACK.replace("layout, True", "layout")),
    wrong("20.1", "block-wiring", STACK.replace("h = model.norm(h)", "model.norm(h)")),
    wrong("20.1", None, STACK.replace("layers[i]", "layers[-1 - i]")),
    right("20.2", WINDOWS),
    wrong("20.2", "text-windows", WINDOWS.replace("length + 1", "length")),
    wrong("20.2", "text-windows", WINDOWS.replace("range(offset", "range(0")),
    wrong("20.2", None, WINDOWS.replace("+ 1, length)", "+ 1)")),
    right("20.3", BITS),
    wrong("20.3", "bytes-or-characters", BITS.replace('bytes(text, "utf8")', "text")),
    wrong("20.3", "nats-or-bits", BITS.replace("nats * ", "nats / ")),
    wrong("20.3", None, BITS.replace("log2", "log10")),
    right("20.4", TEMPERATURE),
    wrong("20.4", "unstable-softmax", TEMPERATURE.replace("z - np.max(z)", "z")),
    wrong("20.4", "temperature", TEMPERATURE.replace("logits / temp", "logits * temp")),
    wrong("20.4", None, TEMPERATURE.replace("argmax", "argmin")),
    right("20.5", TOP_K),
    wrong("20.5", "top-k", TOP_K.replace("[-k:]", "[:k]")),
    wrong("20.5", "top-k", TOP_K.replace("np.full_like(logits, -np.inf)", "np.zeros_like(logits)")),
    wrong("20.5", "in-place-alias", {"logits.copy()": "logits"}),
    right("20.6", TOP_P),
    wrong("20.6", "top-p", TOP_P.replace(">= p", "> p")),
    wrong("20.6", "top-p", TOP_P.replace("out / total", "out")),
    wrong("20.6", None, TOP_P.replace("out / total", "out / p")),
    right("20.7", SLIDE),
    wrong("20.7", "context-window", SLIDE.replace("max_length - 1:", "max_length:")),
    wrong("20.7", "context-window", SLIDE.replace("len(longer) - max", "-max")),
    wrong("20.7", "in-place-alias", SLIDE.replace("context + [", "context\n    longer += [")),
    right("20.8", WRITE),
    wrong("20.8", "generation-loop", WRITE.replace("rng.multinomial(1, p)", "p")),
    wrong(
        "20.8",
        "context-window",
        WRITE.replace("slide_context(seen, out[-1], max_length)", "prompt + out"),
    ),
    wrong("20.8", None, WRITE.replace("< count", "<= count")),
    right("20.9", FIT),
    wrong("20.9", "power-law", FIT.replace("-slope", "slope")),
    wrong("20.9", "power-law", FIT.replace("np.exp(intercept)", "intercept")),
    wrong("20.9", None, FIT.replace(" ** 0.5", "")),
]
