from tests.course.planted import right, wrong


def targets(result, dtype="like.dtype"):
    return f"""
        import numpy as np
        def smoothed_targets(like, labels, smoothing):
            v = like.shape[1]
            hot = np.eye(v, dtype={dtype})[labels]
            return {result}
    """


def floor(first="1 - smoothing + smoothing / vocabulary", log="math.log"):
    return f"""
        def loss_floor(vocabulary, smoothing):
            q = [{first}] + [smoothing / vocabulary] * (vocabulary - 1)
            return -sum(p * {log}(p) for p in q if p > 0)
    """


def rate(rise="step / warmup", rising="step < warmup"):
    return f"""
        import math
        def learning_rate(step, d_model, warmup):
            if {rising}:
                return {rise} / math.sqrt(d_model * warmup)
            return 1 / math.sqrt(d_model * step)
    """


def accumulate(share="summed * (1 / tokens)", result="sum(shares)"):
    return f"""
        def accumulate_gradients(model, micro_batches, tokens, smoothing):
            shares, parts = [], list(micro_batches)
            for batch, noise in parts:
                summed = model.loss(batch, noise=noise, smoothing=smoothing)
                ({share}).backward()
                shares.append(summed.data / tokens)
            return {result}
    """


def step(clear="adam.gradients[:] = 0", now="adam.steps + 1", size="part[0].labels.size"):
    return f"""
        import numpy as np
        def training_step(model, adam, parts, warmup, smoothing):
            {clear}
            now = {now}
            loss = accumulate_gradients(model, parts, sum({size} for part in parts), smoothing)
            adam_update(
                adam.weights, adam.gradients, adam.mean, adam.square, step=now,
                rate=learning_rate(now, model.config.d_model, warmup),
                beta1=adam.beta1, beta2=adam.beta2, eps=adam.eps,
            )
            adam.steps += 1
            return loss
    """


ONE_GRAPH = """
    def accumulate_gradients(model, micro_batches, tokens, smoothing):
        loss = sum(model.loss(b, noise, smoothing) for b, noise in micro_batches) / tokens
        loss.backward()
        return loss.data
"""
MIXTURE = "(1 - smoothing) * hot + smoothing / v"

ANSWERS = [
    right("10.1", targets(MIXTURE)),
    wrong("10.1", None, targets("np.where(hot, 1 - smoothing, smoothing / v)")),
    wrong("10.1", "loss-accounting", targets("hot + smoothing / v")),
    wrong("10.1", "silent-float64", targets(MIXTURE, "float")),
    wrong("10.1", "in-place-alias", targets("like.fill(smoothing / v)")),
    right("10.2", floor()),
    wrong("10.2", "loss-accounting", floor(first="1 - smoothing")),
    wrong("10.2", "loss-accounting", floor(log="math.log2")),
    right("10.3", rate()),
    wrong("10.3", None, rate("(step - 1) / warmup", "step <= warmup")),
    wrong("10.3", "optimiser-clock", rate(rising="False")),
    wrong("10.3", None, rate("(step / warmup) ** 2")),
    right("10.4", accumulate()),
    wrong("10.4", None, accumulate("summed / batch.labels.size / len(parts)")),
    wrong("10.4", None, accumulate("summed")),
    wrong("10.4", "loss-accounting", accumulate(result="sum(shares) / len(shares)")),
    wrong("10.4", None, accumulate(result="float(sum(shares))")),
    wrong("10.4", None, accumulate("summed / sum(len(b.labels) for b, _ in parts)")),
    wrong("10.4", None, ONE_GRAPH),
    right("10.5", step()),
    wrong("10.5", "stale-grad", step(clear="pass")),
    wrong("10.5", "stale-grad", step(clear="adam.gradients = np.zeros_like(adam.weights)")),
    wrong("10.5", "optimiser-clock", step(now="adam.steps")),
    wrong("10.5", "optimiser-clock", {"adam.steps += 1": "adam.steps += len(parts)"}),
    wrong("10.5", "loss-accounting", step(size="part[0].source.ids.size")),
]
