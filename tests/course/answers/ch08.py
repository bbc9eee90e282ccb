from tests.course.planted import right, wrong


def feed_forward(result):
    return f"def feed_forward(x, w1, b1, w2, b2):\n    h = x @ w1 + b1\n    return {result}"


def layer_norm(
    sigma="(x.var(1) + eps) ** 0.5",
    dx="(D * g - g.sum(1)[:, None] - z * (g * z).sum(1)[:, None]) / D",
    rows="sum",
):
    return f"""
        def layer_norm(x, gain, bias, *, eps=1e-5):
            D, sigma = x.shape[1], ({sigma})[:, None]
            z = (x - x.mean(1)[:, None]) / sigma
            def backward(dy):
                g = gain * dy
                return ({dx}) / sigma, (z * dy).{rows}(0), dy.{rows}(0)
            return bias + gain * z, backward
    """


def add_and_norm(result):
    return f"""
        def add_and_norm(x, update, gain, bias, *, rate, key):
            drop = lambda t: ops.dropout(t, rate=rate, key=key) if key else t
            norm = lambda t: ops.layer_norm(t, gain, bias)
            return {result}
    """


def layer(reads="h, h", second="around_feed_forward(y"):
    return f"""
        def encoder_layer(layer, x, source, noise):
            def attend(h):
                return layer.self_attention({reads}, source)
            y = layer.around_self(x, attend, noise)
            return layer.{second}, lambda h: layer.feed_forward(h), noise)
    """


def stack(item):
    return f"""
        import copy
        def encoder_stack(config, rng):
            first = EncoderLayer(config, rng)
            return [{item} for i in range(config.layers)]
    """


def encode(causal=False, given="h", positions="layout.positions"):
    return f"""
        import numpy as np
        from minitransformer.nn.transformer import encoder_layer

        def encode(model, source, noise):
            layout = source.layout
            scope = Scope(queries=layout, keys=layout, causal={causal})
            h = embedded = model.embedding(source.ids, {positions}, noise)
            for i in range(model.config.layers):
                h = encoder_layer(model.encoder[i], {given}, scope, noise)
            return h if model.encoder_norm is None else model.encoder_norm(h)
    """


NORM = "layernorm-formula"

ANSWERS = [
    right("8.1", feed_forward("(h * (h.data > 0)) @ w2 + b2")),
    wrong("8.1", "block-wiring", feed_forward("h @ w2 + b2")),
    wrong("8.1", "block-wiring", feed_forward("ops.relu(ops.relu(h) @ w2 + b2)")),
    wrong("8.1", "graph-cut", feed_forward("Tensor(h.data.clip(0)) @ w2 + b2")),
    right("8.2", layer_norm()),
    wrong("8.2", NORM, layer_norm("(x.var(1, ddof=1) + eps) ** 0.5")),
    wrong("8.2", NORM, layer_norm("x.std(1) + eps")),
    wrong("8.2", NORM, layer_norm("x.std(1, ddof=1) + eps")),
    wrong(
        "8.2", None, {"x.mean(axis=-1": "x.mean(axis=0", "centred).mean(axis=-1": "centred).mean(0"}
    ),
    wrong("8.2", NORM, layer_norm(dx="g")),
    wrong("8.2", NORM, layer_norm(dx="g - g.mean(1, keepdims=True)")),
    wrong("8.2", "unbroadcast", layer_norm(rows="mean")),
    wrong("8.2", "in-place-alias", {"dx_hat = dy * gain": "dy *= gain; dx_hat = dy"}),
    right("8.3", add_and_norm("norm(drop(update) + x)")),
    wrong("8.3", None, add_and_norm("x + drop(norm(update))")),
    wrong("8.3", "block-wiring", add_and_norm("norm(drop(x + update))")),
    wrong("8.3", "dropout-scale-or-mode", add_and_norm("norm(x + update)")),
    right("8.4", layer()),
    wrong("8.4", "block-wiring", layer(reads="x, x")),
    wrong("8.4", "block-wiring", layer(second="around_feed_forward(x")),
    wrong("8.4", "shared-layers", layer(second="around_self(y")),
    wrong("8.4", "block-wiring", {"layer.feed_forward, ": "layer.feed_forward(x), "}),
    right("8.5", stack("EncoderLayer(config, rng) if i else first")),
    wrong("8.5", "shared-layers", stack("first")),
    wrong("8.5", "shared-layers", stack("copy.copy(first)")),
    wrong("8.5", "shared-layers", stack("copy.deepcopy(first)")),
    wrong("8.5", None, stack("EncoderLayer(config, np.random.default_rng(i))")),
    right("8.6", encode()),
    wrong("8.6", "mask-wiring", encode(causal=True)),
    wrong("8.6", "block-wiring", encode(given="embedded")),
    wrong("8.6", "position-encoding", encode(positions="np.arange(source.ids.size)")),
]
