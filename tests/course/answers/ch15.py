from tests.course.planted import right, wrong


def gru(candidate="ops.tanh(a[2] + gates[0] * b[2])", result="c + gates[1] * (h - c)"):
    return f"""
        def gru_step(x, h, w, u):
            a, b = x @ w, h @ u
            gates = 1 / (1 + ops.exp(-(a + b)))
            c = {candidate}
            return {result}
    """


def convolution(shift="np.eye(n, k=-j * dilation) @ x", result="a * ops.sigmoid(b)"):
    return f"""
        def gated_convolution(x, w, g, dilation):
            n, a, b = x.shape[0], 0, 0
            for j in range(w.shape[0]):
                moved = {shift}
                a, b = a + moved @ w[j], b + moved @ g[j]
            return {result}
    """


def windowed(offsets="range(-reach, reach + 1)", allowed="rows == wanted"):
    return f"""
        from minitransformer.nn.attention import scaled_dot_product_attention
        def windowed_attention(q, k, v, reach):
            n = q.shape[0]
            wanted = np.array([[t + j for j in {offsets}] for t in range(n)])
            rows = np.minimum(np.maximum(wanted, 0), n - 1)
            allowed = ({allowed})[:, None]
            return scaled_dot_product_attention(q[:, None], k[rows], v[rows], allowed)[:, 0]
    """


def banded(compare="<="):
    return f"""
        def windowed_attention(q, k, v, reach):
            t = np.arange(q.shape[0])
            band = abs(t[:, None] - t) {compare} reach
            return ops.softmax(ops.mask_scores(q @ k.T / q.shape[1] ** 0.5, allowed=band)) @ v
    """


BY_OFFSET = """
    def windowed_attention(q, k, v, reach):
        n, total, blend = q.shape[0], 0, 0
        for j in range(-reach, reach + 1):
            rows = np.arange(n) + j
            score = (q * k[rows % n]).sum(axis=1, keepdims=True) / math.sqrt(q.shape[1])
            weight = ops.exp(score) * ((rows >= 0) & (rows < n))[:, None]
            total, blend = total + weight, blend + weight * v[rows % n]
        return blend / total
"""


def influence(seed="full[position] = dy", size="np.sqrt((t.grad * t.grad).sum(-1))"):
    return f"""
        def influence(layer, x, position, dy):
            t = Tensor(x.copy(), True)
            y = layer(t)
            full = np.zeros(y.shape)
            {seed}
            y.backward(full)
            return {size}
    """


def additive(hidden="ops.tanh(query + memory @ u)", masked="scores + np.where(real, 0, -1e9)"):
    return f"""
        def additive_attention(state, memory, w, u, v, real):
            b = state.shape[0]
            query = (state @ w).reshape(b, 1, -1)
            scores = (({hidden}) * v).sum(axis=2)
            return (ops.softmax({masked}).reshape(b, 1, -1) @ memory).reshape(b, -1)
    """


def noise(ddof=1, error="np.sqrt(a.var(ddof=1) / a.size + b.var(ddof=1) / b.size)"):
    return f"""
        import numpy as np
        def mean_and_spread(scores):
            return np.mean(scores), np.std(scores, ddof={ddof})
        def standard_errors_apart(changed, base):
            a, b = np.array(changed), np.array(base)
            return (a.mean() - b.mean()) / ({error})
    """


def ablation(
    result="ops.softmax(ops.mask_scores(q @ k.T, allowed=allowed)) @ v", new="dict(table)"
):
    return f"""
        import numpy as np
        from minitransformer import ops
        from minitransformer.nn.attention import scaled_dot_product_attention
        def plain(q, k, v, allowed):
            return {result}
        def without_scale(table):
            new = {new}
            new["scaled_dot_product_attention"] = plain
            return new
    """


ANSWERS = [
    right("15.1", gru()),
    wrong("15.1", "gate-wiring", gru(result="h + gates[1] * (c - h)")),
    wrong("15.1", "gate-wiring", gru("ops.tanh(a[2] + gates[0] * h @ u[2])")),
    wrong("15.1", "gate-function", gru("a[2] + gates[0] * b[2]")),
    wrong(
        "15.1",
        "graph-cut",
        gru("Tensor(np.tanh((a[2] + gates[0] * b[2]).data))") + "\n        import numpy as np",
    ),
    wrong("15.1", None, gru(result="c")),
    right("15.2", convolution()),
    wrong("15.2", None, convolution("x[np.arange(n) - j * dilation]")),
    wrong("15.2", "edge-repeats", convolution("x[[max(t - j * dilation, 0) for t in range(n)]]")),
    wrong("15.2", "filter-order", convolution("np.eye(n, k=j * dilation) @ x")),
    wrong("15.2", "window-size", convolution("np.eye(n, k=-j) @ x")),
    wrong("15.2", "gate-wiring", convolution(result="ops.sigmoid(a) * b")),
    wrong("15.2", None, convolution(result="a + ops.sigmoid(b)")),
    right("15.3", windowed()),
    right("15.3", BY_OFFSET),
    wrong("15.3", "quadratic-cost", banded()),
    wrong(
        "15.3",
        "quadratic-cost",
        windowed(allowed="np.ones((n, n), bool)[0, rows] & (rows == wanted)"),
    ),
    wrong("15.3", None, banded("<")),
    wrong("15.3", "window-size", windowed("range(-reach, reach)")),
    wrong("15.3", "edge-repeats", windowed(allowed="rows >= 0")),
    wrong("15.3", None, windowed(allowed="rows != wanted")),
    right("15.4", influence()),
    right(
        "15.4",
        {"layer(inputs)[position].backward(dy)": "(layer(inputs)[position] @ dy).backward()"},
    ),
    wrong("15.4", "upstream-ignored", influence("full[position] = 1")),
    wrong("15.4", "which-output", influence("full[:] = dy")),
    wrong("15.4", "gradient-size", influence(size="np.abs(t.grad).sum(-1)")),
    wrong("15.4", None, influence(size="t.grad[position]")),
    right("15.5", additive()),
    wrong("15.5", "query-ignored", additive("query + ops.tanh(memory @ u)")),
    wrong("15.5", None, additive("ops.tanh(memory @ u + state @ w)")),
    wrong("15.5", "mask-application", additive(masked="scores")),
    wrong("15.5", "mask-application", additive(masked="real * scores")),
    wrong("15.5", None, additive("ops.tanh(query * (memory @ u))")),
    right("15.6", noise()),
    wrong("15.6", "spread-formula", noise(ddof=0)),
    wrong("15.6", "spread-formula", noise(error="np.sqrt(a.var() / a.size + b.var() / b.size)")),
    wrong("15.6", "standard-error", noise(error="np.sqrt(a.var(ddof=1) + b.var(ddof=1))")),
    wrong(
        "15.6", "standard-error", noise(error="np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / a.size)")
    ),
    wrong("15.6", None, noise(error="np.ptp(b)")),
    right("15.7", ablation()),
    right(
        "15.7",
        ablation(
            "scaled_dot_product_attention.__wrapped__(q, k * np.sqrt(k.shape[3]), v, allowed)"
        ),
    ),
    wrong("15.7", "in-place-alias", ablation(new="table")),
    wrong("15.7", "two-changes", ablation(new="{}")),
    wrong("15.7", "two-changes", ablation("ops.softmax(q @ k.T) @ v")),
    wrong(
        "15.7",
        "piece-calls-itself",
        ablation("scaled_dot_product_attention(q * q.shape[-1] ** 0.5, k, v, allowed)"),
    ),
    wrong("15.7", None, {"name: unscaled}": '"attention": unscaled}'}),
]
