from tests.course.planted import right, wrong


def stack(update="x + f(norm(x))", result="last(x)"):
    return f"""
        def pre_norm_stack(x, sublayers, norms):
            *others, last = norms
            for f, norm in zip(sublayers, others):
                x = {update}
            return {result}
    """


def rms(dx="g / r - x * (g * x).sum(1, keepdims=True) / (x.shape[1] * r**3)"):
    return f"""
        import numpy as np
        def rms_norm(x, gain, *, eps=1e-6):
            r = np.sqrt(np.mean(x**2, axis=1) + eps)[:, None]
            def backward(dy):
                g = dy * gain
                return {dx}, np.sum(dy * x / r, axis=0)
            return gain * x / r, backward
    """


def complex_rotary(places="positions", back="turns.conj()"):
    return f"""
        import numpy as np
        def rotary(x, *, positions, base=10_000.0):
            d = x.shape[-1]
            turns = np.exp(1j * np.outer({places}, base ** (-np.arange(0, d, 2) / d)))[:, None]
            def apply(z, by):
                z = (z[..., : d // 2] + 1j * z[..., d // 2 :]) * by
                return np.concatenate([z.real, z.imag], -1).astype(x.dtype)
            return apply(x, turns), lambda dy: (apply(dy, {back}),)
    """


def buckets(later="offset > 0", top="n - 1"):
    return f"""
        import numpy as np
        def relative_buckets(offsets, buckets, far, causal):
            n = buckets if causal else buckets // 2
            def one(offset):
                distance, e = max(-offset, 0) if causal else abs(offset), n // 2
                if distance >= e:
                    distance = min(e + int((n - e) * math.log(distance / e, far / e)), {top})
                return distance + (n if {later} and not causal else 0)
            return np.vectorize(one)(offsets)
    """


def grouped(group="h // (heads // groups)", keys="k[:, index]"):
    return f"""
        import numpy as np
        def grouped_attention(q, k, v, allowed):
            heads, groups = q.shape[1], k.shape[1]
            index = np.array([{group} for h in range(heads)])
            return scaled_dot_product_attention(q, {keys}, v[:, index], allowed)
    """


def pooled(members="parts[g * size : (g + 1) * size]"):
    return f"""
        import numpy as np
        def pool_heads(weight, heads, groups):
            parts, size = np.split(weight, heads, axis=-1), heads // groups
            return np.hstack([np.mean({members}, axis=0) for g in range(groups)])
    """


BIAS = "biases[bucket_ids].transpose(0, 3, 1, 2)"
WIDTH = """
    import math
    def gated_width(d_ff, multiple):
        return multiple * {}(d_ff / 1.5 / multiple)
"""
DOWN = "rng.normal(0, d_in**-0.5, (d_in, rank))"

ANSWERS = [
    right("21.1", stack()),
    wrong("21.1", "final-norm", stack(result="x")),
    wrong("21.1", None, {"norms[i]": "norms[0]"}),
    right("21.2", rms()),
    wrong("21.2", "norm-grad", rms(dx="g / r")),
    wrong("21.2", None, {".sum(axis=0)": ".mean(axis=0)"}),
    right("21.3", complex_rotary()),
    wrong("21.3", "position-encoding", complex_rotary(places="range(len(x))")),
    wrong("21.3", "rotary-direction", complex_rotary(back="turns")),
    wrong("21.3", None, {"base ** (": "10_000 ** ("}),
    right("21.4", buckets()),
    wrong("21.4", "bucket-side", buckets(later="offset >= 0")),
    wrong("21.4", "bucket-range", buckets(top="n")),
    right("21.5", {BIAS: "biases.T[:, bucket_ids].transpose(1, 0, 2, 3)"}),
    wrong("21.5", "head-scramble", {BIAS: "biases[bucket_ids].reshape((q @ k.T).shape)"}),
    wrong("21.5", "graph-cut", {"biases[bucket_ids]": "biases.data[bucket_ids]"}),
    right("21.6", {"ops.silu(x @ w_gate)": "(x @ w_gate) * ops.sigmoid(x @ w_gate)"}),
    right("21.6", WIDTH.format("math.ceil")),
    wrong("21.6", "width-rounding", WIDTH.format("int")),
    wrong("21.6", "gate-wiring", {"ops.silu(x @ w_gate)": "1 / (1 + ops.exp(-(x @ w_gate)))"}),
    wrong("21.6", None, WIDTH.format("round")),
    right("21.7", grouped()),
    wrong("21.7", "group-order", grouped(group="h % groups")),
    wrong("21.7", "graph-cut", grouped(keys="Tensor(k.data[:, index])")),
    right("21.8", pooled()),
    wrong("21.8", "group-order", pooled("parts[g::groups]")),
    wrong("21.8", "cache-size", {"2 * tokens * layers": "layers * tokens"}),
    right("21.9", {DOWN: "rng.uniform(-1, 1, (d_in, rank)) * (3 / d_in) ** 0.5"}),
    wrong("21.9", "lora-dead-start", {DOWN: "np.zeros((d_in, rank))"}),
    wrong("21.9", "lora-start", {"d_in**-0.5": "1 / d_in"}),
    wrong("21.9", "lora-scale", {"weight + alpha / len(up) * (down @ up)": "down @ up + weight"}),
    wrong("21.9", "in-place-alias", {"return weight + alpha": "weight += alpha"}),
]
