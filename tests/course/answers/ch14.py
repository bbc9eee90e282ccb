from tests.course.planted import right, wrong

LINES = "def split_lines(data):\n    "
COMBINE = "def combine_ranks(gradients, tokens):\n    "
PASSES = "def passes_per_step(batch_tokens, devices, memory, parameters, bytes_per_token):\n    "

CLEAN = """
def clean_pairs(pairs, max_length, max_ratio):
    kept, counts = [], dict.fromkeys(["empty side", "copy", "too long", "length ratio"], 0)
    for en, de in pairs:
        a, b = len(en.split()), len(de.split())
        faults = {
            "empty side": not a or not b,
            "copy": en.lower().strip() == de.lower().strip(),
            "too long": max(a, b) > max_length,
            "length ratio": a and b and max(a / b, b / a) > max_ratio,
        }
        found = [reason for reason in faults if faults[reason]]
        for reason in found[:1]:
            counts[reason] += 1
        if not found:
            kept.append((en, de))
    return kept, counts
"""
FLOPS = """
def training_flops(config, source_length, target_length):
    S, T, d, f = source_length, target_length, config.d_model, config.d_ff
    weights = S * (6 * d * d + 2 * d * f) + T * (6 * d * d + 2 * d * f)
    scores = 2 * d * (S * S + T * T + S * T)
    return 6.0 * (config.layers * (weights + scores) + T * d * config.vocab_size)
"""

ANSWERS = [
    right(
        "14.1",
        LINES + "import io\n"
        r"    file = io.TextIOWrapper(io.BytesIO(data), 'utf-8-sig', newline='\n')" + "\n"
        r"    return [line.removesuffix('\n').removesuffix('\r') for line in file]",
    ),
    wrong("14.1", None, LINES + "return [x.decode('utf-8-sig') for x in data.splitlines()]"),
    wrong("14.1", None, LINES + r"return data.decode().split('\n')"),
    wrong("14.1", None, LINES + r"return data.decode().split('\n')[:-1]"),
    wrong("14.1", None, LINES + r"return [x for x in data.decode().split('\n') if x]"),
    wrong("14.1", "lines-misaligned", {", strict=True": ""}),
    wrong("14.1", "byte-order-mark", {'"utf-8-sig"': ""}),
    wrong("14.1", None, {r'removesuffix("\r")': "strip()"}),
    right("14.2", CLEAN),
    wrong("14.2", "cleaning-rule", CLEAN.replace("max(a / b, b / a)", "b / a")),
    wrong("14.2", "cleaning-rule", CLEAN.replace("max(a, b) >", "a >")),
    wrong("14.2", "cleaning-rule", CLEAN.replace(".lower().strip()", "")),
    wrong("14.2", "cleaning-rule", CLEAN.replace("> max_ratio", ">= max_ratio")),
    wrong("14.2", "counted-twice", CLEAN.replace("found[:1]", "found")),
    wrong("14.2", None, CLEAN.replace("not a or not b", "not en or not de")),
    right("14.3", FLOPS),
    wrong("14.3", "flop-count", FLOPS.replace("6.0", "2")),
    wrong("14.3", "flop-count", FLOPS.replace("weights + scores", "weights")),
    wrong("14.3", "flop-count", FLOPS.replace("S * (6", "S * (4").replace("T * (6", "T * (8")),
    wrong("14.3", None, FLOPS.replace("config.layers * ", "")),
    right(
        "14.4",
        PASSES + "fit = int((memory - 16 * parameters) / bytes_per_token)\n"
        "    if fit <= 0:\n        raise ValueError\n"
        "    share = -(-batch_tokens // devices)\n    return -(-share // fit)",
    ),
    wrong(
        "14.4",
        "memory-budget",
        PASSES + "fit = (memory - 4 * parameters) // bytes_per_token\n"
        "    return math.ceil(batch_tokens / devices / fit)",
    ),
    wrong(
        "14.4",
        None,
        PASSES
        + "return batch_tokens // devices // ((memory - 16 * parameters) // bytes_per_token)",
    ),
    wrong("14.4", None, {"tokens_per_pass < 1": "free < 0"}),
    right(
        "14.5",
        COMBINE + "return sum(g * n for g, n in zip(gradients, tokens) if n) / sum(tokens)",
    ),
    wrong("14.5", None, COMBINE + "return np.nanmean(gradients, axis=0)"),
    wrong("14.5", None, COMBINE + "return sum(gradients)"),
    wrong("14.5", None, COMBINE + "return np.average(gradients, 0, weights=tokens)"),
    wrong(
        "14.5",
        "silent-float64",
        COMBINE + "return np.array(tokens) @ np.nan_to_num(gradients) / sum(tokens)",
    ),
]
