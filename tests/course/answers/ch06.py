from tests.course.planted import right, wrong


def attention(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"import numpy as np\ndef scaled_dot_product_attention(q, k, v, allowed):\n{body}"


SCORES = "s = q @ k.T * k.shape[-1] ** -0.5"
FINISH = "return ops.softmax(ops.mask_scores(s, allowed=allowed)) @ v"


def mask_scores(output, gradient="np.where(allowed, dy, 0)"):
    return f"""
        import numpy as np
        def mask_scores(scores, *, allowed):
            def backward(dy):
                return ({gradient},)
            return {output}, backward
    """


def causal(mask):
    return f"import numpy as np\ndef causal_mask(places):\n    n = len(places)\n    return {mask}"


def backward(dscores="weights * (dw - (dw * weights).sum(-1)[..., None])", scale="** -0.5"):
    return f"""
        import numpy as np
        def attention_backward(q, k, v, weights, dy):
            dw = np.einsum("...td,...sd->...ts", dy, v)
            ds = ({dscores}) * k.shape[-1] {scale}
            return (
                np.einsum("...ts,...sd->...td", ds, k),
                np.einsum("...ts,...td->...sd", ds, q),
                np.einsum("...ts,...td->...sd", weights, dy),
            )
    """


ANSWERS = [
    right("6.1", attention(SCORES, FINISH)),
    right("6.1", attention(SCORES, "return ops.softmax(s + np.where(allowed, 0, -1e9)) @ v")),
    wrong("6.1", "attention-scale", attention("s = (k @ q.T).T", FINISH)),
    wrong("6.1", "attention-scale", attention("s = (q / k.shape[-1]) @ k.T", FINISH)),
    wrong("6.1", "attention-scale", attention("s = q @ k.T / v.shape[-1] ** 0.5", FINISH)),
    wrong("6.1", "mask-application", attention(SCORES, "return ops.softmax(allowed * s) @ v")),
    wrong("6.1", "mask-application", attention(SCORES, "return (allowed * ops.softmax(s)) @ v")),
    wrong(
        "6.1",
        "mask-application",
        attention(SCORES, "return ops.softmax(s + np.where(allowed, 0, -np.inf)) @ v"),
    ),
    wrong("6.1", "graph-cut", attention(SCORES, "s = Tensor(s.data)", FINISH)),
    wrong("6.1", None, attention("s = q @ k.T / 2", FINISH)),
    wrong("6.1", None, attention(SCORES, "s = s * 1.1", FINISH)),
    right("6.2", {"(q * k).sum(axis=-1).var()": "np.var([a @ b for a, b in zip(q, k)])"}),
    wrong("6.2", "attention-scale", {"return d_k *": "return np.sqrt(d_k) *"}),
    wrong("6.2", None, {"return d_k * q_variance * k_variance": "return d_k"}),
    right("6.3", mask_scores("np.where(allowed, scores, np.finfo(scores.dtype).min)")),
    right("6.3", mask_scores("np.where(allowed, scores, -1e9)")),
    wrong("6.3", "mask-application", mask_scores("scores * allowed")),
    wrong("6.3", None, mask_scores("np.where(allowed, -1e9, scores)")),
    wrong("6.3", "mask-application", mask_scores("np.where(allowed, scores, -np.inf)")),
    wrong("6.3", "mask-application", mask_scores("np.where(allowed, scores, -1e9)", "dy + 0")),
    wrong("6.3", "silent-float64", mask_scores("scores + np.where(allowed, 0, -1e9)")),
    wrong("6.3", "in-place-alias", mask_scores("np.copyto(scores, -1e9, where=~allowed)")),
    right("6.4", causal("np.tril(np.ones((n, n), bool))")),
    wrong("6.4", "mask-wiring", causal("np.triu(np.ones((n, n), bool))")),
    wrong("6.4", "mask-wiring", causal("np.tri(n, k=-1, dtype=bool)")),
    wrong("6.4", "mask-wiring", causal("np.tri(n, k=1, dtype=bool)")),
    wrong("6.4", "mask-wiring", {"real[:, None, None, :]": "real.reshape(len(real), 1, -1, 1)"}),
    wrong("6.4", "mask-application", causal("~np.tri(n, dtype=bool)")),
    wrong("6.4", None, causal("np.tri(n)")),
    right("6.5", backward()),
    wrong("6.5", "attention-scale", backward(scale="** 0")),
    wrong("6.5", "softmax-axis-or-jacobian", backward("dw * (weights - weights**2)")),
    wrong("6.5", "matmul-grad", {"dproducts.swapaxes(-1, -2) @ q": "q.mT @ dproducts"}),
]
