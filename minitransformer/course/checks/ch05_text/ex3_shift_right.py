import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same, same_result
from minitransformer.data.tokenizer import END
from minitransformer.nn import layout


def pack_labels(sentences: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    ended = [[*sentence, END] for sentence in sentences]
    lengths = np.array([len(sentence) for sentence in ended])
    return np.concatenate(ended), np.cumsum(lengths) - lengths


exercise = Exercise(
    supplies=[pack_labels, layout.shift_right],
    hints=[
        "Write out [[5, 6], [7]] by hand: the labels in one row, and the inputs above them.",
        "The labels are 5 6 END 7 END, and the inputs START 5 6 START 7. Move everything one "
        "place to the right, then fix the places where a sentence begins.",
        "starts is np.cumsum(lengths) - lengths, with END counted in the lengths. np.roll(labels, "
        "1) is a new, shifted array; assign START to it at the indices `starts`.",
    ],
)
ours = pack_labels
CASES = [[[5, 6, 9], [7, 8]], [[4]], [[3, 3], [], [8, 2, 6, 4], [9]]]


@exercise.check
def the_labels_and_their_starts(pack_labels):
    for sentences in CASES:
        handed = [list(sentence) for sentence in sentences]
        got = pack_labels(handed)
        claim = "The caller's sentences were changed, so every epoch would change them again."
        expect(handed == sentences, claim, mistake="in-place-alias")
        expect(isinstance(got, tuple) and len(got) == 2, "Return a pair: labels, starts.")
        for name, yours, want in zip(["labels", "starts"], got, ours(sentences), strict=True):
            same(yours, want, f"`{name}`", given={"sentences": sentences})


@exercise.check
def the_inputs_are_one_step_behind(shift_right):
    for sentences in CASES:
        labels, starts = ours(sentences)
        same_result(shift_right, layout.shift_right, labels.astype(np.int32), starts)


@exercise.check
def random_sentences(pack_labels, shift_right, rng):
    sentences = [rng.integers(2, 99, length).tolist() for length in rng.integers(1, 6, 4)]
    labels, starts = ours(sentences)
    same(pack_labels([*map(list, sentences)]), (labels, starts), given={"sentences": sentences})
    same_result(shift_right, layout.shift_right, labels.astype(np.int32), starts)


exercise.mistake(
    "target-shift",
    "Not every sentence ends with END, so the model would never learn when to stop.",
    {"[*sentence, END]": "sentence"},
    {"[*sentence, END]": "sentence", "concatenate(ended)": "concatenate([*ended, [END]])"},
)
exercise.mistake(
    "target-shift",
    "START is among the labels. It is only ever read, and shift_right puts it in.",
    {"[*sentence, END]": "[START, *sentence, END]"},
)
exercise.mistake(
    "target-shift",
    "The starts are off. The first is 0, and each sentence's length includes its END.",
    {"np.cumsum(lengths) - lengths": "np.cumsum(lengths)"},
    {"len(sentence) for": "len(sentence) - 1 for"},
)
exercise.mistake(
    "target-shift",
    "The input is the label itself. The loss would fall to zero, and the model learn only to copy.",
    {"np.roll(labels, 1)": "labels.copy()"},
    {"return inputs": "return labels"},
)
exercise.mistake(
    "target-shift",
    "The shift goes left, so the decoder reads the future.",
    {"labels, 1)": "labels, -1)"},
)
exercise.mistake(
    "target-shift",
    "The inputs are shifted twice, so the decoder never reads the token just before.",
    {"labels, 1)": "labels, 2)"},
    {"return inputs": "inputs = np.roll(inputs, 1); inputs[starts] = START; return inputs"},
)
exercise.mistake(
    "target-shift",
    "A sentence begins with the END of another. Each must begin with START.",
    {"inputs[starts] = START": "inputs[0] = START"},
    {"inputs[starts] = START": "pass"},
)
