from tests.course.planted import right, wrong

LINEARISE = """
def linearise(tree):
    if type(tree) is str:
        return ["XX"]
    out = ["(" + tree[0]]
    for child in tree[1:]:
        out.extend(linearise(child))
    out.append(")" + tree[0])
    return out
"""
# Builds the tree from the top, and prunes it afterwards.
REPAIR = """
def prune(node):
    if isinstance(node, str):
        return node
    kept = [child for child in map(prune, node[1:]) if isinstance(child, str) or len(child) > 1]
    return (node[0], *kept)

def repair(tokens, words):
    todo = list(words)
    path = [["TOP"]]
    for t in tokens:
        if t == "XX":
            if todo:
                path[-1].append(todo.pop(0))
        elif t[0] == "(":
            path[-1].append([t[1:]])
            path.append(path[-1][-1])
        elif len(path) > 1:
            path.pop()
    path[-1] += todo
    return prune(path[0])
"""
BRACKETS = """
def size(node):
    return 1 if isinstance(node, str) else sum(size(child) for child in node[1:])

def below(tree, at):
    out = [] if tree[0] == "TOP" else [(tree[0], at, at + size(tree))]
    for child in tree[1:]:
        if isinstance(child, tuple):
            out += below(child, at)
        at += size(child)
    return out

def brackets(tree):
    return below(tree, 0)
"""
F1 = """
def bracket_f1(gold, test):
    hits = n_gold = n_test = 0
    for g, t in zip(gold, test):
        n_gold += len(g)
        n_test += len(t)
        free = list(g)
        for b in t:
            if b in free:
                free.remove(b)
                hits += 1
    if not hits:
        return 0, 0, 0
    return 100 * hits / n_gold, 100 * hits / n_test, 200 * hits / (n_gold + n_test)
"""
ALLOWED = """
def allowed_tokens(prefix, words, labels, max_depth):
    opens = ["(" + label for label in labels]
    if not prefix:
        return opens
    path = []
    for t in prefix:
        path = path if t == "XX" else path + [t[1:]] if t[0] == "(" else path[:-1]
    if prefix.count("XX") == words:
        return [")" + path[-1]] if path else ["END"]
    out = ["XX"] + (opens if len(path) < max_depth else [])
    if len(path) >= 2 and prefix[-1][0] != "(":
        out.append(")" + path[-1])
    return out
"""
MOVES = """
def word_moves(tokens):
    path, closed, new, out = ["TOP"], [], [], []
    for t in tokens:
        if t == "XX":
            out.append((path[-1], 1 + closed.count(path[-1]), tuple(new)))
            path += new
            closed, new = [], []
        elif t[0] == ")":
            closed.append(path.pop())
        else:
            new.append(t[1:])
    return out
"""

ANSWERS = [
    right("17.1", LINEARISE),
    wrong("17.1", "tree-tokens", LINEARISE.replace('["XX"]', "[tree]")),
    wrong("17.1", "tree-tokens", LINEARISE.replace('["XX"]', '"XX"')),
    wrong("17.1", "tree-tokens", LINEARISE.replace('")" + tree[0]', '")"')),
    wrong("17.1", None, LINEARISE.replace("tree[1:]", "tree[1:3]")),
    right("17.2", REPAIR),
    wrong("17.2", "in-place-alias", REPAIR.replace("list(words)", "words")),
    wrong("17.2", "tree-repair", REPAIR.replace("path[-1] += todo", "pass")),
    wrong("17.2", "tree-repair", REPAIR.replace("path[-1] += todo", "path[0] += todo")),
    wrong("17.2", "tree-repair", REPAIR.replace("prune(path[0])", "path[0]")),
    right("17.3", BRACKETS),
    wrong("17.3", "bracket-span", BRACKETS.replace("at + size(tree)", "at + size(tree) - 1")),
    wrong("17.3", "bracket-span", BRACKETS.replace("below(child, at)", "below(child, 0)")),
    wrong("17.3", "bracket-multiset", BRACKETS.replace("below(tree, 0)", "set(below(tree, 0))")),
    wrong("17.3", None, BRACKETS.replace("at += size(child)", "at += len(child)")),
    right("17.4", F1),
    wrong("17.4", "bracket-multiset", F1.replace("free.remove(b)", "pass")),
    wrong("17.4", "bracket-multiset", F1.replace("list(g)", "set(g)")),
    wrong("17.4", "in-place-alias", F1.replace("list(g)", "g")),
    wrong("17.4", "f1-formula", F1.replace("100 * ", "").replace("200", "2")),
    wrong("17.4", "f1-formula", F1.replace("if not hits", "if not gold")),
    right("17.5", ALLOWED),
    wrong("17.5", "dead-end", ALLOWED.replace("len(path) >= 2", "path")),
    wrong("17.5", "tree-constraint", ALLOWED.replace(' and prefix[-1][0] != "("', "")),
    wrong("17.5", "tree-constraint", ALLOWED.replace("if len(path) < max_depth", "if True")),
    wrong("17.5", None, ALLOWED.replace('["END"]', "[]")),
    right("17.6", MOVES),
    wrong("17.6", "tree-moves", MOVES.replace("closed.count(path[-1])", "len(closed)")),
    wrong("17.6", "tree-moves", MOVES.replace("1 + closed.count", "path.count")),
    wrong("17.6", None, MOVES.replace("closed, new = [], []", "new = []")),
]
