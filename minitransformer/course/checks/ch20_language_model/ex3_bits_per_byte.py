from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result
from minitransformer.language.generator import bits_per_byte as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "A fair coin costs log(2) = 0.693 nats, which is one bit.",
        "Convert the nats to bits, and divide by the number of bytes. len(text) counts "
        "characters, and one character may take up to four bytes.",
        'Divide by math.log(2), and by len(text.encode("utf-8")).',
    ],
)


@exercise.check
def plain_english(bits_per_byte, rng):
    same_result(bits_per_byte, ours, float(rng.uniform(5, 9)), "The dog runs.")


@exercise.check
def characters_of_several_bytes(bits_per_byte, rng):
    same_result(bits_per_byte, ours, float(rng.uniform(20, 30)), "Grüße, 世界")


@exercise.check
def spaces_and_newlines_count(bits_per_byte):
    same_result(bits_per_byte, ours, 4.0, " a\n\n")
    same_result(bits_per_byte, ours, 0.0, "a")


exercise.mistake(
    "nats-or-bits",
    "The result is in nats. One bit is log(2) nats.",
    {"nats / math.log(2)": "nats"},
)
exercise.mistake(
    "nats-or-bits",
    "The conversion goes the wrong way. A bit is less than a nat, so there are more of them.",
    {"nats / math.log(2)": "nats * math.log(2)"},
)
exercise.mistake(
    "bytes-or-characters",
    'That is bits per character. "ü" is one character and two bytes: encode the text first.',
    {'text.encode("utf-8")': "text"},
)
exercise.mistake(
    "bytes-or-characters",
    "The model pays for spaces and newlines too, so do not strip them.",
    {"text.encode": "text.strip().encode"},
)
