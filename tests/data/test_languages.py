import pytest

from minitransformer.data.languages import code_of, split_languages
from minitransformer.messages import UserError


@pytest.mark.parametrize(
    ("langs", "codes"),
    [
        ("EN-DE", ("en", "de")),
        ("en-pt-BR", ("en", "pt-BR")),
        ("pt-BR-en", ("pt-BR", "en")),
        ("en-pt-br", ("en", "pt-BR")),
        ("de-DE-fr", ("de-DE", "fr")),
        ("de-fr-FR", ("de", "fr-FR")),
        ("en-US-en-GB", ("en-US", "en-GB")),
        ("zh-hant-tw-es-419", ("zh-Hant-TW", "es-419")),
        ("eng_Latn-deu_Latn", ("eng_latn", "deu_latn")),
        ("words-trees", ("words", "trees")),
    ],
)
def test_langs_splits_into_two_codes_and_again_the_same(langs, codes):
    assert split_languages(langs) == split_languages("-".join(codes)) == codes


@pytest.mark.parametrize("langs", ["", "en", "en-", "en-de-fr", "pt-BR-pt-br", "en de"])
def test_other_langs_are_refused(langs):
    with pytest.raises(UserError, match="two different codes"):
        split_languages(langs)


def test_the_bare_code():
    codes = ["zho_Hans", "zh-TW", "cmn", "Japanese", "tlh_Latn"]
    assert list(map(code_of, codes)) == ["zh", "zh", "zh", "ja", "tlh"]
