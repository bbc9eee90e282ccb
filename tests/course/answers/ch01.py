from tests.course.planted import right, wrong

NUDGING = """
def numerical_gradient(f, x, step=1e-6):
    slopes = np.empty(x.shape)
    for i in np.ndindex(*x.shape):
        x[i] += step
        above = f(x)
        x[i] -= 2 * step
        below = f(x)
        x[i] += step
        slopes[i] = (above - below) / 2 / step
    return slopes
"""

COUNTING_USERS = """
def topological_order(root):
    users, todo = {root: 0}, [root]
    while todo:
        for p in filter(None, todo.pop().parents):
            if p not in users:
                todo.append(p)
            users[p] = users.get(p, 0) + 1
    order = [root]
    for node in order:
        for p in filter(None, node.parents):
            users[p] -= 1
            if users[p] == 0:
                order.append(p)
    return order[::-1]
"""

BREADTH_FIRST = """
def topological_order(root):
    order = [root]
    for node in order:
        for p in node.parents:
            if p is not None and p not in order:
                order.append(p)
    return order[::-1]
"""

MARKED_WHEN_PUSHED = """
def topological_order(root):
    order, seen, stack = [], {root}, [(root, False)]
    while stack:
        node, done = stack.pop()
        if done:
            order.append(node)
            continue
        stack.append((node, True))
        for p in node.parents:
            if p and p not in seen:
                seen.add(p)
                stack.append((p, False))
    return order
"""

EVERY_PATH = """
def topological_order(root):
    visits, todo = [], [root]
    while todo:
        visits.append(todo.pop())
        todo += [p for p in visits[-1].parents if p]
    return list(dict.fromkeys(reversed(visits)))
"""

AS_IN_MICROGRAD = """
def topological_order(root):
    topo, visited = [], set()
    def build(v):
        if v not in visited:
            visited.add(v)
            for p in v.parents:
                if p is not None:
                    build(p)
            topo.append(v)
    build(root)
    return topo
"""

ENGINE = """
def receive(node, share):
    if node.grad is None:
        node.grad = share.copy()
    else:
        node.grad += share

def backpropagate(root, gradient):
    receive(root, gradient)
    for node in topological_order(root)[::-1]:
        if not node.parents or node.grad is None:
            continue
        for parent, share in zip(node.parents, node.backward(node.grad)):
            if parent is not None and share is not None:
                receive(parent, share)
        node.grad = None
"""

WITH_A_DICT = """
def backpropagate(root, gradient):
    grads = {root: gradient}
    for node in reversed(topological_order(root)):
        if node not in grads:
            continue
        dy = grads.pop(node)
        if node.backward is None:
            if node.grad is None:
                node.grad = 0 * dy
            node.grad += dy
            continue
        for p, share in zip(node.parents, node.backward(dy)):
            if p and share is not None:
                grads[p] = grads.get(p, 0) + share
"""

RECURSIVE = """
def backpropagate(root, gradient):
    if not root.parents:
        return root.receive(gradient)
    for parent, share in zip(root.parents, root.backward(gradient)):
        if parent is not None and share is not None:
            backpropagate(parent, share)
"""


def receive(*lines):
    return "def receive(node, share):\n" + "".join(f"    {line}\n" for line in lines)


def engine(old, new):
    assert old in ENGINE
    return ENGINE.replace(old, new)


ANSWERS = [
    right("1.1", NUDGING),
    wrong("1.1", "in-place-alias", NUDGING.replace("x[i] += step\n        slopes", "slopes")),
    wrong("1.1", "finite-difference", NUDGING.replace("/ 2 / step", "/ step")),
    wrong("1.1", "finite-difference", {"f(x - nudge)) / (2 * step)": "f(x)) / step"}),
    wrong("1.1", "finite-difference", {"(f(x + nudge) - f(x - nudge))": "(f(x) - f(x))"}),
    wrong(
        "1.1",
        None,
        {
            "        nudge = np.zeros_like(x)\n": "",
            "gradient = np.zeros_like(x)": "gradient, nudge = 0 * x, 0 * x",
        },
    ),
    right("1.2", {"-dy * a / b**2": "-(a / b) * (dy / b)"}),
    wrong("1.2", "upstream-ignored", {"(dy * b, dy * a)": "(b, a)"}),
    wrong("1.2", "upstream-ignored", {"dy * math.cos(x)": "math.cos(x)"}),
    wrong("1.2", "local-derivative", {"-dy * a / b**2": "a * dy / (b * b)"}),
    wrong("1.2", None, {"(dy * math.cos(x),)": "dy * math.cos(x)"}),
    right("1.3", receive("if node.grad is None: node.grad = 0 * share", "node.grad[...] += share")),
    wrong("1.3", "grad-overwritten", receive("node.grad = share.copy()")),
    wrong("1.3", "in-place-alias", {"share.copy()": "share"}),
    wrong("1.3", "gradient-buffer-replaced", {"+= share": "= node.grad + share"}),
    right("1.4", COUNTING_USERS),
    wrong("1.4", "backward-order", COUNTING_USERS.replace("order[::-1]", "order")),
    wrong("1.4", "backward-order", BREADTH_FIRST),
    wrong("1.4", "backward-order", BREADTH_FIRST.replace(" and p not in order", "")),
    wrong("1.4", "backward-order", MARKED_WHEN_PUSHED),
    wrong("1.4", "backward-order", EVERY_PATH),
    wrong("1.4", "backward-order", AS_IN_MICROGRAD),
    right("1.5", ENGINE),
    right("1.5", WITH_A_DICT),
    wrong("1.5", "grad-overwritten", engine("receive(parent, share)", "parent.grad = share")),
    wrong("1.5", "grad-overwritten", WITH_A_DICT.replace("grads.get(p, 0) + share", "share")),
    wrong("1.5", "backward-order", engine("[::-1]", "")),
    wrong("1.5", "backward-order", engine("[::-1]", "").replace(" or node.grad is None", "")),
    wrong("1.5", "backward-order", RECURSIVE),
    wrong("1.5", "upstream-ignored", engine("backward(node.grad)", "backward(gradient)")),
    wrong("1.5", "in-place-alias", engine("share.copy()", "share")),
    wrong("1.5", "gradient-buffer-replaced", engine("+= share", "= node.grad + share")),
    wrong("1.5", "stale-grad", engine("        node.grad = None\n", "")),
    wrong("1.5", None, engine(" and share is not None", "")),
]
