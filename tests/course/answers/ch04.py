from tests.course.planted import right, wrong


def op(name, output, gradient):
    return f"""
        import numpy as np
        def {name}(x):
            out = {output}
            def backward(dy):
                return ({gradient},)
            return out, backward
    """


def parameters(finish, containers="(Module, list)"):
    return f"""
        def walk(value, path):
            if isinstance(value, Tensor):
                if value.node:
                    yield ".".join(path), value
            elif isinstance(value, {containers}):
                items = value.__dict__ if isinstance(value, Module) else dict(enumerate(value))
                for key in items:
                    yield from walk(items[key], [*path, str(key)])
        def named_parameters(module):
            found = {{}}
            for name, p in walk(module, []):
                if {finish}:
                    found[name] = p
            return found
    """


NEW = "all(p is not q for q in found.values())"


def sgd(update="p.data = p.data - p.grad * rate", clear="p.grad[...] = 0"):
    return f"""
        def sgd_step(parameters, rate):
            for name, p in parameters.items():
                if p.grad is None:
                    continue
                {update}
                {clear}
    """


def adam(into="[...]", t="step", below="v**0.5 + eps", correct=True):
    return f"""
        def adam_update(weights, gradient, mean, square, *, step, rate, beta1, beta2, eps):
            mean{into} = beta1 * mean + (1 - beta1) * gradient
            square{into} = beta2 * square + (1 - beta2) * gradient**2
            m, v = mean, square
            if {correct}:
                m, v = m / (1 - pow(beta1, {t})), v / (1 - pow(beta2, {t}))
            weights -= m * rate / ({below})
    """


def optimizer(clock="name", clear="p.grad.fill(0)"):
    return f"""
        class ModelAdam:
            def __init__(self, parameters):
                self.params, self.t = parameters, {{}}
                self.state = {{n: np.zeros((2, *p.shape)) for n, p in parameters.items()}}
            def step(self, rate):
                for name, p in self.params.items():
                    t = self.t[{clock}] = self.t.get({clock}, 0) + 1
                    adam_update(p.data, p.grad, *self.state[name], step=t, rate=rate, **PAPER)
                    {clear}
    """


def dropout(
    mask="keep_mask(x, rate, key)", scale="1 / (1 - rate)", back="mask", off="x", when="key is None"
):
    return f"""
        import numpy as np
        from minitransformer.randomness import generator
        def dropout(x, *, rate, key):
            if {when}:
                return {off}, lambda dy: (dy,)
            mask, scale = {mask}, {scale}
            return np.where(mask, x * scale, 0), lambda dy: (np.where({back}, dy * scale, 0),)
    """


DROPOUT = "dropout-scale-or-mode"
COIN = "np.random.rand(*x.shape) > rate"
LINEAR = "x @ weight + bias"

ANSWERS = [
    right("4.1", {LINEAR: "bias + (weight.T @ x.T).T"}),
    wrong("4.1", None, {LINEAR: "(weight @ x.T).T + bias"}),
    wrong("4.1", "graph-cut", {LINEAR: "Tensor(x.data @ weight.data + bias.data)"}),
    wrong("4.1", "graph-cut", {LINEAR: "x @ weight + bias.data"}),
    right("4.2", op("relu", "np.where(x > 0, x, 0)", "np.where(x > 0, dy, 0)")),
    right("4.2", op("sigmoid", "1 / (1 + np.exp(-x))", "(out - out**2) * dy")),
    right("4.2", op("tanh", "np.tanh(x)", "dy / np.cosh(x) ** 2")),
    wrong("4.2", "upstream-ignored", op("tanh", "np.tanh(x)", "1 - out**2")),
    wrong("4.2", "local-derivative", op("relu", "np.maximum(x, 0)", "np.maximum(dy, 0)")),
    wrong("4.2", "local-derivative", op("tanh", "np.tanh(x)", "(1 - x**2) * dy")),
    wrong("4.2", "silent-float64", op("relu", "x.clip(0)", "dy * np.where(x > 0, 1.0, 0.0)")),
    wrong("4.2", "overflow", op("sigmoid", "np.exp(x) / (1 + np.exp(x))", "dy * out * (1 - out)")),
    right("4.3", parameters(NEW)),
    wrong("4.3", "tied-weights-twice", parameters("name not in found")),
    wrong("4.3", "parameters-missed", parameters(NEW, "Module")),
    wrong("4.3", None, parameters("all((p.data != q.data).any() for q in found.values())")),
    right("4.4", sgd()),
    wrong("4.4", "stale-grad", sgd(clear="")),
    wrong("4.4", "update-lost", sgd("p = p - rate * p.grad", "")),
    wrong("4.4", "update-rule", sgd("p.data = p.data + rate * p.grad")),
    right("4.5", adam()),
    wrong("4.5", "optimiser-clock", adam(correct=False)),
    wrong("4.5", "optimiser-clock", adam(t="1 + step")),
    wrong("4.5", "update-lost", adam(into="")),
    wrong("4.5", "update-rule", adam(below="(v + eps) ** 0.5")),
    wrong("4.5", None, adam(below="v + eps")),
    right("4.6", optimizer()),
    wrong("4.6", "optimiser-clock", optimizer(clock="0")),
    wrong("4.6", "stale-grad", optimizer(clear="")),
    right("4.7", dropout()),
    right("4.7", dropout(back="keep_mask(x, rate, key)")),
    right("4.7", dropout(mask="generator(key).random(x.shape) >= rate")),
    wrong("4.7", DROPOUT, dropout(scale="1")),
    wrong("4.7", DROPOUT, dropout(scale="1 / rate")),
    wrong("4.7", DROPOUT, dropout(mask="~keep_mask(x, rate, key)")),
    wrong("4.7", DROPOUT, dropout(off="x * (1 - rate)")),
    wrong("4.7", DROPOUT, dropout(mask=COIN, when="rate == 0")),
    wrong("4.7", DROPOUT, dropout(mask=COIN, back=COIN)),
    wrong("4.7", None, dropout(mask=COIN)),
]
