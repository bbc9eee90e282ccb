from tests.course.planted import right, wrong


def layer(own="h, h, prefix", cross="h, memory, source", last="layer.around_feed_forward"):
    return f"""
        def decoder_layer(layer, x, memory, prefix, source, noise):
            def read_prefix(h):
                return layer.self_attention({own})
            def read_source(h):
                return layer.cross_attention({cross})
            a = layer.around_self(x, read_prefix, noise)
            b = layer.around_cross(a, read_source, noise)
            return {last}(b, lambda h: layer.feed_forward(h), noise)
    """


def stack(own="Scope(t, t, True)", cross="Scope(t, source)", positions="t.positions", read="x"):
    return f"""
        import numpy as np
        from minitransformer.nn.transformer import decoder_layer

        def decode(model, prefix, memory, source, noise):
            t = prefix.layout
            x = first = model.embedding(prefix.ids, {positions}, noise)
            for i in range(len(model.decoder)):
                x = decoder_layer(model.decoder[i], {read}, memory, {own}, {cross}, noise)
            return x if model.decoder_norm is None else model.decoder_norm(x)
    """


def whole(read="[START] + target[:-1]", scored="target"):
    return f"""
        def log_probability(model, source, target):
            s = Tokens.of([source])
            x = decode(model, Tokens.of([{read}]), encode(model, s, Noise()), s.layout, Noise())
            p = ops.softmax(x @ model.embedding.table.T).data
            return sum(np.log(p[t, token]) for t, token in enumerate({scored}))
    """


def count(tables=1, width="c.heads * (c.key_width + c.value_width)", norms=5):
    return f"""
        def count_parameters(c):
            d, width = c.d_model, {width}
            attention = 2 * d * width + width + c.heads * c.key_width + d
            both = 3 * attention + 2 * (2 * d * c.d_ff + c.d_ff + d) + {norms} * 2 * d
            return c.layers * both + {tables} * c.vocab_size * d
    """


def greedy(done="done[b] or token == END", stop="all(done)", limit="limits[b]", first="START"):
    return f"""
        def greedy_search(decoder, limits):
            outputs, done = [[] for _ in limits], [False] * len(limits)
            tokens = np.array([[{first}]] * len(limits))
            for step in range(max(limits)):
                logits = to_host(decoder.step(tokens))
                logits[:, 0, banned_tokens(step + 1)] = -1e9
                tokens = logits.argmax(-1)
                for b, token in enumerate(tokens[:, 0]):
                    done[b] = {done}
                    if not done[b]:
                        outputs[b].append(token)
                        done[b] = len(outputs[b]) == {limit}
                if {stop}:
                    break
            return outputs
    """


ANSWERS = [
    right("9.1", layer()),
    wrong("9.1", "block-wiring", layer(cross="memory, h, source")),
    wrong("9.1", "block-wiring", layer(own="x, x, prefix", cross="a, memory, source")),
    wrong("9.1", "block-wiring", layer(last="layer.around_cross")),
    wrong("9.1", "mask-wiring", layer(cross="h, memory, prefix")),
    wrong("9.1", "graph-cut", layer(cross="h, Tensor(memory.data), source")),
    wrong("9.1", "block-wiring", {"layer.feed_forward, ": "layer.feed_forward(x), "}),
    right("9.2", stack()),
    wrong("9.2", "mask-wiring", stack(own="Scope(t, t)")),
    wrong("9.2", "mask-wiring", stack(cross="Scope(t, source, True)")),
    wrong("9.2", "mask-wiring", stack(cross="Scope(source, t)")),
    wrong("9.2", "position-encoding", stack(positions="np.arange(len(prefix.ids))")),
    wrong("9.2", None, stack(read="first")),
    right("9.3", {"x @ table.T": "(table @ x.T).T"}),
    wrong("9.3", "graph-cut", {"table.T": "table.data.T"}),
    wrong("9.3", "loss-accounting", {"=smoothing)": "=smoothing) * (1 / x.shape[0])"}),
    wrong("9.3", "block-wiring", {"x @ table.T": "ops.softmax((table @ x.T).T)"}),
    right("9.4", whole()),
    right("9.4", whole(read="[START] + target")),
    wrong("9.4", "target-shift", whole(read="target")),
    wrong("9.4", "target-shift", whole(scored="target[:-1]")),
    wrong("9.4", "target-shift", whole(scored="target[1:]")),
    right("9.5", count()),
    wrong("9.5", "tied-weights-twice", count(tables=3)),
    wrong("9.5", "block-wiring", count(norms=4)),
    wrong("9.5", None, count(norms=7)),
    right("9.6", greedy()),
    wrong("9.6", "beam-bookkeeping", greedy(stop="any(done)")),
    wrong("9.6", "beam-bookkeeping", greedy(stop="False")),
    wrong("9.6", None, greedy(done="token == END", stop="False")),
    wrong("9.6", "beam-bookkeeping", greedy(limit="max(limits)")),
    wrong("9.6", "beam-bookkeeping", {"select(going,": "select(active,"}),
    wrong("9.6", "target-shift", greedy(first="END")),
]
