from tests.course.answers.ch02 import rule
from tests.course.planted import right, wrong

STABLE = "np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True))"
SHIFTED = "np.exp(x - x.max(-1)[..., None])"
JACOBIAN = "(y[..., None] * (np.eye(x.shape[-1], dtype=x.dtype) - y[..., None, :]))"


def shares(e, total="e.sum(-1)[..., None]"):
    return f"def probabilities(scores):\n    x = scores\n    e = {e}\n    return e / {total}"


def on_softmax(name, output, dx, e=SHIFTED):
    return f"""
        import numpy as np
        def {name}(x):
            e = {e}
            y = e / e.sum(-1)[..., None]
            return {output}, lambda dy: ({dx},)
    """


def loss(
    output="-(t * log_p).sum()", dx="(np.exp(log_p) - t) * dy", log_p=None, smoothing="smoothing"
):
    return f"""
        import numpy as np
        def cross_entropy(logits, *, labels, smoothing=0.0):
            n, v = logits.shape
            log_p = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
            log_p = {log_p or "log_p"}
            t = np.eye(v, dtype=logits.dtype)[labels] * (1 - {smoothing}) + {smoothing} / v
            return {output}, lambda dy: ({dx},)
    """


SOFTMAX = "y * dy - y * (y * dy).sum(-1)[..., None]"
LOG_SOFTMAX = "dy - y * dy.sum(-1)[..., None]"
EXACT_LOG = "x - np.logaddexp.reduce(x, axis=-1, keepdims=True)"
ANSWERS = [
    right("3.1", rule("log(x)", "np.log(x)", "(x**-1 * dy,)")),
    wrong("3.1", "upstream-ignored", rule("exp(x)", "np.exp(x)", "(np.exp(x),)")),
    wrong("3.1", "local-derivative", rule("log(x)", "np.log(x)", "(dy / np.log(x),)")),
    wrong("3.1", None, rule("log(x)", "np.log(x + 1e-9)", "(dy / (x + 1e-9),)")),
    right("3.2", shares(STABLE, "1")),
    wrong("3.2", "unstable-softmax", shares("np.exp(x)")),
    wrong("3.2", "unstable-softmax", shares("np.exp(x - x.max())")),
    wrong("3.2", None, shares("np.exp(x)", "e.sum(0)")),
    wrong("3.2", "softmax-axis-or-jacobian", shares(SHIFTED, "e.sum(-1)")),
    right("3.3", on_softmax("softmax", "y", SOFTMAX)),
    right("3.3", on_softmax("softmax", "y", f"({JACOBIAN} @ dy[..., None])[..., 0]")),
    wrong("3.3", "softmax-axis-or-jacobian", on_softmax("softmax", "y", "(y - y**2) * dy")),
    wrong("3.3", "upstream-ignored", on_softmax("softmax", "y", "y * (1 - y)")),
    wrong("3.3", "unstable-softmax", on_softmax("softmax", "y", SOFTMAX, "np.exp(x)")),
    right("3.4", on_softmax("log_softmax", EXACT_LOG, LOG_SOFTMAX)),
    wrong("3.4", "unstable-softmax", on_softmax("log_softmax", "np.log(y)", LOG_SOFTMAX)),
    wrong("3.4", "unstable-softmax", on_softmax("log_softmax", "np.log(y + 1e-12)", LOG_SOFTMAX)),
    wrong("3.4", "softmax-axis-or-jacobian", on_softmax("log_softmax", EXACT_LOG, "dy - dy * y")),
    wrong("3.4", "softmax-axis-or-jacobian", on_softmax("log_softmax", EXACT_LOG, SOFTMAX)),
    right("3.5", loss()),
    wrong("3.5", "loss-accounting", loss("-(t * log_p).sum(1).mean()")),
    wrong("3.5", "loss-accounting", loss(smoothing="0")),
    wrong("3.5", "upstream-ignored", loss(dx="np.exp(log_p) - t")),
    wrong("3.5", "unstable-softmax", loss(log_p="np.log(np.exp(log_p))")),
    wrong("3.5", "unstable-softmax", loss(log_p="np.log(np.exp(log_p) + 1e-12)")),
    wrong("3.5", "silent-float64", loss("-float((t * log_p).sum())")),
    wrong("3.5", "local-derivative", loss(dx="(log_p - t) * dy")),
]
