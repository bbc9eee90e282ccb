"""A tree as a picture."""

from typing import TYPE_CHECKING, Any

from minitransformer.experiments.parsing.trees import NO_TAG, TOP, Tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, GREY = "#0072B2", "#777777"
INCHES_A_LETTER, INCHES_A_LEVEL = 0.095, 0.42
LARGEST_INCHES = 100


def draw_tree(tree: Tree, ax: Any = None, title: str = "") -> "Figure":
    """Words along the bottom, and each phrase above its highest child. Labels stay text."""
    if tree.label == TOP and len(tree.children) == 1:
        tree = tree.children[0]
    texts: list[tuple[float, float, str, str]] = []  # x, y, what and its colour
    lines: list[tuple[float, float, float, float]] = []
    opened: list[tuple[str, list[tuple[float, float]]]] = [("", [])]
    width = 0.0
    for node in tree.walk():
        if node is None:
            label, below = opened.pop()
            if below:
                x, y = (below[0][0] + below[-1][0]) / 2, max(y for _, y in below) + 1
                texts.append((x, y, label, BLUE))
                for across, up in below:
                    lines += [(x, y - 0.25, across, y - 0.6), (across, y - 0.6, across, up + 0.28)]
                opened[-1][1].append((x, y))
        elif node.word is None:
            opened.append((node.label, []))
        else:
            room = max(len(node.word), len(node.label), 3) + 1.5
            x, y, width = width + room / 2, 0.0, width + room
            texts.append((x, y, node.word, "black"))
            if node.label != NO_TAG:
                texts.append((x, y := 0.5, node.label, GREY))
            opened[-1][1].append((x, y))

    height = max((y for _, y, _, _ in texts), default=0) + 1
    if ax is None:
        from matplotlib.figure import Figure

        wide = min(max(width * INCHES_A_LETTER, 2), LARGEST_INCHES)
        high = min(height * INCHES_A_LEVEL + 0.4, LARGEST_INCHES)
        ax = Figure((wide, high), layout="constrained").subplots()
    for x, y, to_x, to_y in lines:
        ax.plot([x, to_x], [y, to_y], color=GREY, linewidth=0.8)
    for x, y, text, colour in texts:
        ax.text(x, y, text, color=colour, ha="center", va="center", size=9, parse_math=False)
    ax.set(xlim=(0, max(width, 1)), ylim=(-0.5, height - 0.5))
    ax.set_title(title, parse_math=False)
    ax.axis("off")
    figure: Figure = ax.figure
    return figure
