from tests.course.planted import right, wrong

BOOKS = "beam-bookkeeping"


def reorder(row):
    return f"""
        import numpy as np
        def reorder_cache(cache, sentences, parents):
            return np.stack([{row} for b, s in enumerate(sentences)])
    """


def step(position="t", causal=False, seen="t + 1"):
    return f"""
        def cached_step(model, token, memory, keys, values):
            t, one = keys[0].shape[0], Layout.of([1])
            x = model.embedding(np.array([token]), np.array([{position}]), Noise())
            for i, layer in enumerate(model.decoder):
                a = layer.self_attention
                keys[i] = np.vstack([keys[i], a.key(x).data])
                values[i] = np.vstack([values[i], a.value(x).data])
                scope = Scope(one, Layout.of([{seen}]), {causal})
                k, v = Tensor(keys[i]), Tensor(values[i])
                read = a.output(attention(a.query(x), k, v, scope=scope, heads=a.heads))
                x = layer.around_self(x, lambda _: read, Noise())
                src = Scope(one, Layout.of([len(memory.data)]))
                x = layer.around_cross(x, lambda h: layer.cross_attention(h, memory, src), Noise())
                x = layer.around_feed_forward(x, layer.feed_forward, Noise())
            return output_logits(x, model.embedding.table).data.ravel()
    """


def continuations(score="scores[b, k] + logs[b, k, v]", logs="ops.log_softmax(Tensor(logits))"):
    return f"""
        def best_continuations(logits, scores, count, banned):
            logs, rows = {logs}.data, []
            for b in range(len(logits)):
                found = [
                    (-np.inf if v in banned else {score}, k, v)
                    for k, v in np.ndindex(logits.shape[1:])
                ]
                rows.append(sorted(found, reverse=True)[:count])
            rows = np.array(rows)
            return rows[..., 0], rows[..., 1].astype(int), rows[..., 2].astype(int)
    """


def beam(
    retire="scores[b, k] = -np.inf",
    parents="parents[rows, keep]",
    hopeful="can_still_win(scores.max(axis=1), best, limits, alpha)",
    penalty="length_penalty(length, alpha)",
):
    return f"""
        def beam_search(decoder, limits, beam, alpha):
            n = len(limits)
            outputs, best, said = [None] * n, np.full(n, -np.inf), [[[]] for _ in range(n)]
            scores, tokens, rows = np.zeros((n, 1)), np.full((n, 1), START), np.arange(n)[:, None]
            for length in range(1, max(limits) + 1):
                logits, banned = decoder.step(tokens), banned_tokens(length)
                scores, parents, tokens = best_continuations(logits, scores, 2 * beam, banned)
                said = [[said[b][p] + [t] for p, t in zip(parents[b], tokens[b])] for b in range(n)]
                for b, k in np.ndindex(scores.shape):
                    if tokens[b, k] == END or length == limits[b]:
                        if scores[b, k] / {penalty} > best[b]:
                            best[b] = scores[b, k] / {penalty}
                            outputs[b] = [t for t in said[b][k] if t != END]
                        {retire}
                scores[~({hopeful})] = -np.inf
                if np.isinf(scores).all():
                    break
                keep = np.argsort(-scores, axis=1)[:, :beam]
                scores, tokens = scores[rows, keep], tokens[rows, keep]
                said = [[said[b][k] for k in keep[b]] for b in range(n)]
                decoder.select(np.arange(n), {parents})
            return outputs
    """


def bleu(match="min(said.count(g), wanted.count(g))", split="words", last="pooled(pairs)"):
    return f"""
        import numpy as np
        def pooled(pairs):
            hits, totals, r = np.zeros(4), np.zeros(4), 0
            for h, ref in pairs:
                h, ref = {split}(h), {split}(ref)
                r += len(ref)
                for n in range(4):
                    said, wanted = (list(zip(*(w[i:] for i in range(n + 1)))) for w in (h, ref))
                    hits[n] += sum({match} for g in set(said))
                    totals[n] += len(said)
            if not hits[0] or not totals[3]:
                return 0
            hits = np.where(hits, hits, 0.5 ** np.cumsum(hits == 0))
            return 100 * np.prod(hits / totals) ** 0.25 * np.exp(min(0, 1 - r / totals[0]))
        def corpus_bleu(hypotheses, references):
            pairs = list(zip(hypotheses, references))
            return {last}
    """


def scoring(said, wanted="references"):
    return f"""
        def score_outputs(tokenizer, outputs, references):
            def spell(ids, gap):
                return gap.join(tokenizer.pieces(ids))
            return bleu([{said} for ids in outputs], {wanted})
    """


def average(update, first="dict(next(saved))"):
    return f"""
        def average_weights(checkpoints):
            saved = iter(checkpoints)
            mean = {first}
            for n, weights in enumerate(saved, 2):
                for name, w in weights.items():
                    {update}
            return mean
    """


ANSWERS = [
    right("11.1", reorder("cache[s][parents[b]]")),
    wrong("11.1", BOOKS, reorder("cache[s]")),
    wrong("11.1", BOOKS, reorder("cache[b][parents[b]]")),
    right("11.2", step()),
    wrong("11.2", "position-encoding", step(position="0")),
    wrong("11.2", "position-encoding", step(position="t + 1")),
    wrong("11.2", "mask-wiring", step(causal=True)),
    wrong("11.2", "mask-wiring", step(seen="t")),
    right("11.3", continuations()),
    wrong("11.3", BOOKS, continuations(score="logs[b, k, v]")),
    wrong("11.3", BOOKS, continuations(logs="Tensor(logits)")),
    right("11.4", {"((5 + length) / 6) ** alpha": "(length + 5) ** alpha / 6**alpha"}),
    wrong("11.4", BOOKS, {"(5 + length)": "(5 + length + 1)"}),
    wrong("11.4", BOOKS, {"((5 + length) / 6)": "(length + 5) / 6"}),
    right("11.5", {"/ length_penalty(limits, alpha) >": "> length_penalty(limits, alpha) *"}),
    wrong("11.5", None, {"> finished": ">= finished"}),
    wrong("11.5", BOOKS, {"> finished": "> finished / length_penalty(limits, alpha)"}),
    wrong("11.5", BOOKS, {"return live": "return finished == -np.inf  # live"}),
    wrong("11.5", BOOKS, {"length_penalty(limits, alpha)": "((4 + limits) / 6) ** alpha"}),
    right("11.6", beam()),
    wrong("11.6", BOOKS, beam(retire="pass")),
    wrong("11.6", None, beam(parents="np.tile(np.arange(beam) * (length > 1), (n, 1))")),
    wrong("11.6", BOOKS, beam(hopeful="best == -np.inf")),
    wrong("11.6", BOOKS, beam(hopeful="length < limits")),
    wrong("11.6", BOOKS, beam(penalty="1")),
    wrong("11.6", BOOKS, {"decoder.select(going, parents[live])": "pass"}),
    wrong("11.6", None, beam().replace("for k in keep[b]", "for k in range(beam)")),
    right("11.7", bleu()),
    wrong("11.7", "bleu-by-sentence", bleu(last="np.mean([pooled([pair]) for pair in pairs])")),
    wrong("11.7", "bleu-formula", bleu(match="said.count(g) * (g in wanted)")),
    wrong("11.7", "bleu-formula", bleu(split="str.split")),
    wrong("11.7", "bleu-formula", bleu().replace("+= len(said)", "+= len(h) - n")),
    right("11.8", scoring("spell(ids, '').replace('▁', ' ').strip()")),
    wrong(
        "11.8",
        "bleu-on-subwords",
        scoring("spell(ids, ' ')", "[spell(ids, ' ') for ids in tokenizer.encode(references)]"),
    ),
    wrong("11.8", None, scoring("spell(ids, '')")),
    right("11.9", average("mean[name] = mean[name] + (w - mean[name]) / n")),
    wrong("11.9", "in-place-alias", average("mean[name] += (w - mean[name]) / n")),
    wrong("11.9", "checkpoint-average", average("mean[name] = 0.5 * (mean[name] + w)")),
    wrong("11.9", "silent-float64", {".astype(weights[name].dtype)": ""}),
]
