from tests.course.planted import right, wrong


def learn(occurrences="[word] * n", best="min(c, key=lambda p: (-c[p], p))"):
    return f"""
        def learn_merges(words, count):
            text = [tuple(w) for word, n in words.items() for w in {occurrences}]
            out = []
            while len(out) < count and (c := Counter(p for w in text for p in zip(w, w[1:]))):
                out.append({best})
                text = [merge_pair(w, out[-1]) for w in text]
            return out
    """


REPLACE = """
    def merge_pair(symbols, pair):
        a, b = pair
        return tuple("|".join(symbols).replace(a + "|" + b, a + b).split("|"))
"""


def apply(priority):
    return f"""
        def apply_merges(word, merges):
            s = list(word)
            while found := [
                (merges.index(p), i) for i, p in enumerate(zip(s, s[1:])) if p in merges
            ]:
                _, i = min(found, key=lambda found: {priority})
                s[i : i + 2] = [s[i] + s[i + 1]]
            return s
    """


def shift(sentence):
    return f"""
        def shift_right(labels, starts):
            return np.concatenate([{sentence} for s in np.split(labels, starts[1:])])
    """


def batches(cost="(len(batch) + 1) * lengths[i] > budget", guard="batch and", last="batch"):
    return f"""
        def token_batches(lengths, budget):
            done, batch = [], []
            for i in sorted(range(len(lengths)), key=lambda i: (lengths[i], -i)):
                if {guard} {cost}:
                    done.append(np.array(batch))
                    batch = []
                batch.append(i)
            if {last}:
                done.append(np.array(batch))
            return done
    """


def layout(position="t", padding="start + n - 1", real="bool"):
    return f"""
        def pack_layout(lengths):
            T, start = max(lengths), 0
            starts, positions, cells, rows, real = [], [], [], [], []
            for b, n in enumerate(lengths):
                starts.append(start)
                positions += [{position} for t in range(n)]
                cells += [b * T + t for t in range(n)]
                rows.append([start + t if t < n else {padding} for t in range(T)])
                real.append([t < n for t in range(T)])
                start += n
            arrays = map(np.array, [starts, positions, cells, rows])
            return lengths, *arrays, np.array(real, {real})
    """


ANSWERS = [
    right("5.1", learn()),
    wrong("5.1", "bpe-merges", learn(occurrences="[word]")),
    wrong("5.1", "bpe-merges", learn(best="c.most_common(1)[0][0]")),
    wrong("5.1", "bpe-merges", REPLACE),
    right("5.2", apply("found")),
    wrong("5.2", "bpe-order", apply("found[1]")),
    wrong("5.2", None, {"return symbols": "return [s for s in symbols if len(s) > 1]"}),
    right("5.3", shift("[START, *s[:-1]]")),
    wrong("5.3", "target-shift", shift("[START, *s[1:]]")),
    wrong("5.3", None, shift("[START, START, *s[:-2]]")),
    wrong("5.3", "target-shift", {"[*sentence, END]": "list(sentence)"}),
    wrong("5.3", "in-place-alias", {"[*sentence, END]": "sentence.append(END) or sentence"}),
    wrong("5.3", "in-place-alias", {"np.roll(labels, 1)": "labels; inputs[1:] = labels[:-1]"}),
    right("5.4", batches()),
    wrong("5.4", "batch-budget", batches("sum(lengths[batch]) + lengths[i] > budget")),
    wrong("5.4", "batch-budget", batches("(len(batch) + 1) * lengths[i] >= budget")),
    wrong("5.4", "batch-budget", batches(guard="")),
    wrong("5.4", "sentences-lost", batches(last="False")),
    right("5.5", layout()),
    wrong("5.5", "position-encoding", layout(position="start + t")),
    wrong("5.5", "packing-layout", layout(padding="0")),
    wrong("5.5", None, layout(real="int")),
]
