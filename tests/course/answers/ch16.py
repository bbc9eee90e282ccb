from tests.course.planted import right, wrong

SHARE = "def attention_share(weights, wanted):\n    "
EVEN = "def even_share(wanted, allowed):\n    "
LINKS = "def token_links(alignment, source_words, target_words):\n    "
SHUFFLED = "def shuffled_share(weights, wanted):\n    "
QK = "def qk_matrix(w_q, w_k, heads, head):\n    "
OV = "def ov_matrix(w_v, w_o, heads, head):\n    "
PARTS = "def contributions(patterns, memory, ovs):\n    "

CELLS = "return np.array([[(s, t) in alignment for s in source_words] for t in target_words])"
WORD_TABLE = """table = np.zeros((max(target_words) + 1, max(source_words) + 1), bool)
    for s, t in alignment:
        table[t, s] = True
    return table[target_words][:, source_words]
"""
ALL_PAIRS = """hits = [w[truth].sum() for w in weights for truth in wanted]
    return sum(hits) / len(weights) / np.count_nonzero(wanted.sum(axis=2))
"""
SPLIT = """q, k = np.split(w_q, heads, axis=1)[head], np.split(w_k, heads, axis=1)[head]
    return q @ k.T * q.shape[1] ** -0.5
"""
REMOVE = """
def remove_head(w_o, b_o, heads, head, constant):
    blocks = w_o.reshape(heads, -1, len(b_o)).copy()
    bias = b_o + constant @ blocks[head]
    blocks[head] = 0
    return blocks.reshape(w_o.shape), bias
"""

ANSWERS = [
    right("16.1", SHARE + "return weights[:, wanted].sum(axis=1) / wanted.any(axis=1).sum()"),
    right(
        "16.1",
        EVEN + "return attention_share((allowed / allowed.sum(1)[:, None])[None], wanted)[0]",
    ),
    wrong("16.1", "share-accounting", SHARE + "return (weights * wanted).sum(2).mean(1)"),
    wrong(
        "16.1", "share-accounting", SHARE + "return (weights * wanted).sum((1, 2)) / wanted.sum()"
    ),
    wrong("16.1", None, EVEN + "return 1 / wanted.shape[1]"),
    wrong("16.1", "chance-level", EVEN + "return wanted[wanted.any(1)].mean()"),
    wrong(
        "16.1",
        None,
        SHARE + "return np.array([h[h > 0].mean() for h in (weights * wanted).sum(2)])",
    ),
    right("16.2", LINKS + CELLS),
    wrong("16.2", "wrong-axis", LINKS + CELLS.replace("(s, t)", "(t, s)")),
    wrong(
        "16.2", "target-shift", LINKS + CELLS.replace("target_words", "[-1, *target_words[:-1]]")
    ),
    wrong("16.2", "target-shift", LINKS + CELLS.replace("target_words", "[*target_words[1:], -1]")),
    wrong("16.2", "words-and-pieces", LINKS + WORD_TABLE),
    wrong(
        "16.2",
        "links-lost",
        LINKS + CELLS.replace("(s, t) in alignment", "dict(alignment).get(s) == t"),
    ),
    right("16.3", SHUFFLED + ALL_PAIRS),
    wrong("16.3", "chance-level", SHUFFLED + "return weights[wanted].sum() / wanted.any(2).sum()"),
    wrong("16.3", "share-accounting", SHUFFLED + "return (weights.mean(0) * wanted).sum(2).mean()"),
    wrong("16.3", None, SHUFFLED + ALL_PAIRS.replace(" / len(weights)", "")),
    right("16.4", QK + SPLIT),
    right("16.4", OV + "return np.hsplit(w_v, heads)[head] @ np.vsplit(w_o, heads)[head]"),
    wrong("16.4", "attention-scale", QK + SPLIT.replace(" * q.shape[1] ** -0.5", "")),
    wrong("16.4", None, QK + SPLIT.replace("q.shape[1]", "len(q)")),
    wrong("16.4", "circuit-transposed", QK + SPLIT.replace("q @ k.T", "k @ q.T")),
    wrong("16.4", "silent-float64", {"math.sqrt": "np.sqrt"}),
    wrong(
        "16.4",
        "head-scramble",
        OV + "return np.hsplit(w_v, heads)[head] @ np.hsplit(w_o, heads)[head].T",
    ),
    right("16.5", PARTS + "return np.einsum('hts,sd,hde->tse', patterns, memory, ovs)"),
    wrong(
        "16.5", "wrong-axis", PARTS + "return sum(p @ memory @ m for p, m in zip(patterns, ovs))"
    ),
    wrong(
        "16.5",
        "circuit-transposed",
        PARTS + "return np.einsum('hts,sd,hed->tse', patterns, memory, ovs)",
    ),
    wrong(
        "16.5", "heads-mixed", PARTS + "return patterns.mean(0)[..., None] * (memory @ sum(ovs))"
    ),
    right("16.6", REMOVE),
    wrong("16.6", "in-place-alias", REMOVE.replace(".copy()", "")),
    wrong("16.6", "ablation", REMOVE.replace(", bias", ", b_o")),
    wrong("16.6", "ablation", REMOVE.replace("b_o + constant", "constant")),
    wrong("16.6", "head-scramble", {"weight[own] = 0": "weight.T[own] = 0"}),
]
