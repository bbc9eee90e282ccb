import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minitransformer.data.splitting import anywhere, between_clauses, split_sentences


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Dr. Lee met Mr. J. K. Ray at 5 p.m. on Monday. |It cost $3.50, e.g. for tea."),
        ("en", 'He said "I am here. |You are there." |"Stop!" she cried. |It is Tom\'s. |Go.'),
        ("en", "“A dog runs. |A cat sleeps.” |(A man cooks. |He eats.) |'Yes.' |No."),
        ("en", 'A 5" nail bends. |A sign says "Stop!" in red. |A 6" nail holds.'),
        ("en", "a dog runs. |a cat sleeps! |is it so? |Well... maybe not."),
        ("en", "1. Boil the water. |2. Add the rice. 🙂"),
        ("en", "A man is 6 ft. tall. |He weighs approx. 80 kg."),
        ("de", "Am 3. Mai kam der 2. Mann. |Er ist 20. |Im 19. Jahrhundert war es z. B. kalt."),
        ("de", "Sie sagte: „Komm her. |Ich warte.“ |»Nein!«, rief er."),
        ("fr", "M. Dupont dit : « Viens. |Pars. » |Elle court !"),
        ("zh", "狗在跑。|他说：“你好。|再见。”|“好！”|你呢？"),
        ("ja", "犬が走る。|「はい。|そうです。」と言った。|猫が寝る。"),
        ("hi", "कुत्ता दौड़ता है। |बिल्ली सोती है।"),
        ("", "A dog runs. |A cat sleeps."),
    ],
)
def test_sentences_end_at_the_bars(language, text):
    expected = [each.strip() for each in text.split("|")]
    assert split_sentences(text.replace("|", ""), language) == expected


AWKWARD = "aB3 .!,\"'“”»()。」猫\n\r\xa0\x1c\u200b\u0301😀"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.text("aB3 .!,\"'“”»()。」猫\n\r\xa0\x1c\u200b\u0301😀"), st.sampled_from(["en", "de", "ja"])
)
def test_no_character_is_lost_and_every_cut_makes_progress(text, language):
    assert "".join("".join(split_sentences(text, language)).split()) == "".join(text.split())
    if len(text := text.strip()) > 1:
        assert 0 < anywhere(text, language) < len(text)


def test_a_long_sentence_is_halved_at_its_strongest_boundary():
    text = "the old man sleeps, and a girl with a red hat, a scarf and two boots sings a song"
    assert text[between_clauses(text, "en") :].startswith("and a girl")
    rest = text.partition(", and ")[2]
    assert between_clauses(rest, "en") is None
    assert rest[anywhere(rest, "en") :].startswith("a scarf")
    assert anywhere("กินข้าว", "th") != 4  # which would part a tone mark from its letter
