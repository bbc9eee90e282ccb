from tests.course.planted import right, wrong

LEADING = "while g.ndim > len(shape): g = g.sum(0)"
STRETCHED = "for i, n in enumerate(shape): g = g.sum(i, keepdims=True) if n == 1 else g"


def unbroadcast(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"def unbroadcast(gradient, shape):\n    g = gradient\n{body}    return g"


def rule(signature, output, gradients, *steps):
    body = "".join(f"        {step}\n" for step in steps)
    backward = f"    def backward(dy):\n{body}        return {gradients}\n"
    return f"import numpy as np\ndef {signature}:\n{backward}    return {output}, backward"


def binary(name, sign, da, db):
    gradients = f"unbroadcast({da}, a.shape), unbroadcast({db}, b.shape)"
    return rule(f"{name}(a, b)", f"a {sign} b", gradients)


def power(dx):
    return rule("power(x, *, exponent)", "np.power(x, exponent)", f"({dx},)")


def total(dx):
    signature = "reduce_sum(x, *, axis=None, keepdims=False)"
    return rule(signature, "np.sum(x, axis, keepdims=keepdims)", f"({dx},)")


def mean(divisor):
    dx = f"(np.ones_like(x) * dy.reshape(x.sum(axis, keepdims=True).shape) / {divisor},)"
    return rule("reduce_mean(x, *, axis=None)", "x.mean(axis)", dx)


def transpose(dx):
    return rule("transpose(x, *, axes)", "np.transpose(x, axes)", f"({dx},)")


def gather(*steps):
    return rule("gather(x, *, index)", "x[index]", "(dx,)", *steps)


def loss(result):
    return f"def regression_loss(x, weight, bias, y):\n    return {result}"


KEPT = "dy.reshape(x.sum(axis, keepdims=True).shape)"
ANSWERS = [
    right("2.1", unbroadcast(LEADING, STRETCHED)),
    wrong("2.1", None, unbroadcast(LEADING)),
    wrong("2.1", None, unbroadcast(STRETCHED)),
    wrong("2.1", "unbroadcast", unbroadcast(LEADING.replace("while", "if"), STRETCHED)),
    wrong("2.1", "unbroadcast", unbroadcast(LEADING.replace("sum", "mean"), STRETCHED)),
    wrong("2.1", "unbroadcast", unbroadcast(LEADING, STRETCHED.replace(", keepdims=True", ""))),
    right("2.2", binary("subtract", "-", "dy.copy()", "-1 * dy")),
    wrong("2.2", "unbroadcast", rule("add(a, b)", "a + b", "dy, dy")),
    wrong("2.2", "unbroadcast", rule("add(a, b)", "a + b", "dy, unbroadcast(dy, b.shape)")),
    wrong("2.2", "upstream-ignored", rule("add(a, b)", "a + b", "1, 1")),
    wrong("2.2", "local-derivative", binary("subtract", "-", "dy", "dy")),
    wrong("2.2", "in-place-alias", {"return a + b,": "a += b\n    return a,"}),
    right("2.3", binary("divide", "/", "dy * (1 / b)", "-a * dy / b**2")),
    wrong("2.3", "unbroadcast", rule("multiply(a, b)", "a * b", "b * dy, a * dy")),
    wrong("2.3", "upstream-ignored", binary("multiply", "*", "b", "a")),
    wrong("2.3", "local-derivative", binary("divide", "/", "dy / b", "dy * a / b**2")),
    wrong("2.3", None, binary("multiply", "*", "dy * (a * b) / a", "dy * a")),
    right(
        "2.4", power("np.zeros_like(x) if exponent == 0 else exponent * x ** (exponent - 1) * dy")
    ),
    wrong("2.4", "upstream-ignored", power("exponent * x ** (exponent - 1)")),
    wrong("2.4", "local-derivative", power("exponent * x ** (exponent - 1) * dy")),
    right("2.5", total(f"np.ones_like(x) * {KEPT}")),
    wrong("2.5", None, total("np.ones_like(x) * dy")),
    wrong(
        "2.5",
        "reduction-grad",
        total(KEPT.replace("dy.reshape", "dy if axis is None else dy.reshape")),
    ),
    wrong("2.5", "upstream-ignored", total("np.ones_like(x)")),
    wrong("2.5", "silent-float64", total(f"np.ones(x.shape) * {KEPT}")),
    right("2.6", mean("(x.size / dy.size)")),
    wrong("2.6", "reduction-grad", mean("1")),
    wrong("2.6", "reduction-grad", mean("x.size")),
    wrong("2.6", "reduction-grad", {"spread(dy / count)": "(spread(dy * (1 / count)),)"}),
    right("2.7", binary("matmul", "@", "(b @ dy.mT).mT", "np.einsum('...mk,...mn->...kn', a, dy)")),
    wrong("2.7", None, rule("matmul(a, b)", "a @ b", "dy @ b.T, a.T @ dy")),
    wrong("2.7", None, rule("matmul(a, b)", "a @ b", "dy @ b.mT, a.mT @ dy")),
    wrong("2.7", None, binary("matmul", "@", "dy @ b", "dy @ a")),
    wrong("2.7", "matmul-grad", binary("matmul", "@", "dy @ b.mT", "dy.mT @ a")),
    right("2.8", transpose("np.moveaxis(dy, range(x.ndim), axes)")),
    wrong("2.8", "permute-grad", transpose("np.transpose(dy, axes)")),
    wrong("2.8", "permute-grad", transpose("np.reshape(dy, x.shape)")),
    wrong("2.8", "permute-grad", transpose("dy.transpose(np.argsort(axes))")),
    right(
        "2.9",
        gather(
            "places = np.arange(x.size).reshape(x.shape)[index].ravel()",
            "dx = np.bincount(places, dy.ravel(), x.size).reshape(x.shape).astype(x.dtype)",
        ),
    ),
    wrong("2.9", "repeated-index", gather("dx = np.zeros_like(x)", "dx[index] = dy")),
    wrong("2.9", "repeated-index", gather("dx = 0 * x", "dx[index] += dy")),
    wrong("2.9", "silent-float64", gather("dx = np.zeros(x.shape)", "np.add.at(dx, index, dy)")),
    right("2.10", {"(errors**2).mean()": "(errors * errors).sum() / errors.data.size"}),
    wrong("2.10", "graph-cut", loss("Tensor((((x @ weight + bias).data - y.data) ** 2).mean())")),
    wrong("2.10", "graph-cut", loss("((x @ weight + bias.data - y) ** 2).mean()")),
    wrong("2.10", "graph-cut", {"(errors**2)": "(errors.data * errors)"}),
    wrong("2.10", "loss-accounting", loss("((y - x @ weight - bias) ** 2).sum(1).mean()")),
]
