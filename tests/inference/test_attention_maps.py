import io
import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import fontManager
from matplotlib.image import imread

from minitransformer import Translator, UserError, attention_maps, pieces
from minitransformer.autograd import Tensor
from minitransformer.inference.attention.figure import readable
from minitransformer.inference.attention.file import drawing_the_first
from minitransformer.inference.attention.maps import KINDS
from minitransformer.inference.output_files import check_picture_path
from minitransformer.nn import MultiHeadAttention
from tests.inference.random_runs import run_command, write_run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("attention") / "run", max_length=12)


@pytest.fixture(scope="module")
def translator(run):
    return Translator.load(run, device="cpu")


@pytest.fixture(scope="module")
def maps(translator):
    return attention_maps(translator, "A dog runs.", "Zwei")


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_each_query_spreads_a_weight_of_one_over_the_keys_it_may_read(maps):
    s, t = len(maps.source), len(maps.target)
    assert s != t
    assert "".join(maps.source) == "▁A▁dog▁runs.</s>"
    assert "".join(maps.target) == "▁Zwei</s>"
    assert "".join(maps.prefix) == "<start>▁Zwei"
    for kind, shape in zip(KINDS, [(s, s), (t, t), (t, s)], strict=True):
        assert getattr(maps, kind).shape == (2, 3, *shape)
        np.testing.assert_allclose(getattr(maps, kind).sum(axis=-1), 1, atol=1e-5)
    assert not np.triu(maps.decoder, 1).any()
    assert not pieces.stand_ins()


@pytest.mark.parametrize("changes", [{}, {"norm": "pre", "d_k": 5, "positions": "learned"}])
def test_a_head_with_no_query_reads_evenly_and_is_found_in_its_place(tmp_path, changes):
    translator = Translator.load(write_run(tmp_path / "run", **changes), device="cpu")
    model, width = translator.model, translator.settings.key_width
    blinded = {
        "encoder": (model.encoder[1].self_attention, 1, 0),
        "decoder": (model.decoder[0].self_attention, 0, 2),
        "cross": (model.decoder[1].cross_attention, 1, 1),
    }
    for attention, _, head in blinded.values():
        for weight in attention.query.parameters().values():
            weight.data[..., head * width : (head + 1) * width] = 0
    maps = attention_maps(translator, "A dog runs.", "A dog runs.")
    for kind, (_, layer, head) in blinded.items():
        even = np.ptp(getattr(maps, kind)[:, :, -1], axis=-1) < 1e-6
        assert np.argwhere(even).tolist() == [[layer, head]]


@pytest.mark.parametrize("beam", [1, 4])
def test_without_a_translation_the_models_own_is_shown(translator, beam):
    maps = attention_maps(translator, "A dog runs.", beam=beam)
    assert [maps.translation] == translator.translate(["A dog runs."], beam=beam)


def test_long_sentences_and_blank_ones_are_refused(translator):
    for pair, side in (("dog " * 30, "Hund"), "sentence"), (("dog", "Hund " * 30), "translation"):
        with pytest.raises(UserError, match=f"The {side} to draw has .* at most 12"):
            attention_maps(translator, *pair)
    with pytest.raises(UserError, match="blank"):
        attention_maps(translator, " \t")


def test_the_figure_shows_the_chosen_panels_weights(maps):
    assert len(maps.figure().axes[0].collections) == 3 * 2 * 3
    figure = maps.figure("cross", layers=-1, heads=[2, 0])
    for panel, head in zip(figure.axes[0].collections, [2, 0], strict=True):
        np.testing.assert_array_equal(panel.get_array(), maps.cross[1, head])
    assert {"layer 1", "head 2", "head 0", *maps.source, *maps.target} <= set(texts(figure))
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "choice", [{"kinds": "self"}, {"layers": 2}, {"heads": []}, {"heads": 0.5}, {"max_tokens": 0}]
)
def test_a_bad_choice_is_named(maps, choice):
    with pytest.raises(UserError, match=next(iter(choice))):
        maps.figure(**choice)


def test_the_figure_says_when_it_leaves_tokens_out(maps):
    assert not any("Only the first" in text for text in texts(maps.figure()))
    figure = maps.figure("encoder", max_tokens=2)
    assert any("Only the first 2 tokens" in text for text in texts(figure))
    assert figure.axes[0].collections[0].get_array().shape == (2, 2)


def test_byte_pieces_are_labelled_with_their_character():
    tokens = ["▁a", "<0xE2>", "<0x82>", "<0xAC>", "<0x24>", "<0xFF>", "<0x07>", "<0xC3>", "</s>"]
    labels = ["▁a", "€ 1/3", "€ 2/3", "€ 3/3", "$", "<0xFF>", "<U+0007>", "<0xC3>", "</s>"]
    assert readable(tokens) == labels


@pytest.mark.parametrize(("layers", "heads"), [(1, 1), (3, 5)])
def test_odd_tokens_stay_text_inside_the_figure_and_clear_of_each_other(maps, layers, heads):
    source, target = ["$\\frac$", "\u202e", "▁Donaudampfschifffahrt"], ["$$", "</s>"]
    odd = replace(maps, source=source, target=target, cross=np.zeros((layers, heads, 2, 3)))
    figure = odd.figure("cross")
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # such as a missing glyph
        canvas.draw()
    assert {"$\\frac$", "$$", "<U+202E>"} <= set(texts(figure))
    boxes = [text.get_window_extent(canvas.get_renderer()) for text in figure.axes[0].texts]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_translate_answers_every_line_and_draws_the_first_sentence(run, translator, tmp_path):
    lines, path = ["", "People", " ", "A dog runs.", "Kinder"], tmp_path / "first.PNG"
    done = run_command(
        "translate", run, "--device=cpu", "--attention", path, stdin="\n".join(lines)
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split("\n") == [*translator.translate(lines), ""]
    assert "line 2" in done.stderr
    assert done.stderr.count("Only the first sentence") == 1
    expected = attention_maps(translator, "People").figure()._repr_png_()
    np.testing.assert_array_equal(imread(path), imread(io.BytesIO(expected)))


def test_input_without_a_sentence_is_an_error(translator, tmp_path):
    with pytest.raises(UserError, match="no sentence"):
        list(drawing_the_first(translator, ["", " "], tmp_path / "none.png", pytest.fail))


@pytest.mark.parametrize(
    ("name", "problem"), [("a.txt", "must end in"), ("no/a.png", "no folder"), ("", "is a folder")]
)
def test_a_bad_path_is_refused(tmp_path, name, problem):
    with pytest.raises(UserError, match=problem):
        check_picture_path(tmp_path / name)


def test_a_bad_path_is_refused_before_any_work(run, tmp_path):
    done = run_command("translate", run, "--attention", tmp_path / "a.doc", stdin="People\n")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)


def test_a_character_that_the_font_lacks_comes_from_another_or_gets_a_note(
    maps, capsys, monkeypatch
):
    # matplotlib brings STIX, which has script capitals, and no font for Chinese.
    bundled = [
        font for font in fontManager.ttflist if font.name.startswith(("DejaVu", "STIXG", "Last"))
    ]
    monkeypatch.setattr(fontManager, "ttflist", bundled)
    odd = replace(maps, source=["𝒜", "猫"], target=["b"], cross=np.zeros((1, 1, 1, 2)))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        figure = odd.figure("cross")
        FigureCanvasAgg(figure).draw()
    assert {"𝒜", "<U+732B>"} <= set(texts(figure))
    assert "No font has 猫, so" in capsys.readouterr().err


def with_own(translator, **own):
    return replace(translator, table=translator.device.table(own))


LONG = "Two men are in the park"  # more tokens than a head is wide


def test_the_weights_are_those_that_ones_own_equation_1_computes(translator):
    computed = []

    def sigmoid_attention(q, k, v, allowed):
        computed.append(allowed / (1 + np.exp(-(q @ k.T).data)))
        return Tensor(computed[-1] @ v.data)

    own = with_own(translator, scaled_dot_product_attention=sigmoid_attention)
    maps = attention_maps(own, LONG, "Zwei")
    assert len(maps.source) > translator.settings.value_width
    np.testing.assert_allclose(maps.encoder[0], computed[0][0], atol=1e-6)
    np.testing.assert_allclose(maps.cross[-1], computed[-1][0], atol=1e-6)


def test_an_attention_of_ones_own_is_read_even_if_it_attends_twice(translator):
    ours = pieces.REFERENCES["attention"]

    def half_blind(q, k, v, **rest):
        return (ours(q, k, v, **rest) + ours(q * 0, k, v, **rest)) * 0.5

    plain = attention_maps(translator, LONG, "Zwei")
    maps = attention_maps(with_own(translator, attention=half_blind), LONG, "Zwei")
    even = 1 / len(maps.source)
    np.testing.assert_allclose(maps.encoder[0], (plain.encoder[0] + even) / 2, atol=1e-6)


def test_a_subclass_is_shown_as_it_computes_or_not_at_all(run):
    class Blind(MultiHeadAttention):
        def __call__(self, x, *rest):
            return super().__call__(x * 0, *rest)

    class Absent(MultiHeadAttention):
        def __call__(self, x, *rest):
            return self.output(x)

    translator = Translator.load(run, device="cpu")
    layer = translator.model.decoder[0].cross_attention
    layer.__class__ = Blind
    cross = attention_maps(translator, LONG, "Zwei").cross
    assert [np.ptp(weights, axis=1).max() < 1e-6 for weights in cross] == [True, False]
    layer.__class__ = Absent
    with pytest.raises(UserError, match="cannot be shown: its layers do not each call"):
        attention_maps(translator, LONG, "Zwei")


def test_attention_that_is_no_weighted_sum_is_refused(translator):
    def squared(*given):
        output = pieces.REFERENCES["scaled_dot_product_attention"](*given)
        return output * output

    with pytest.raises(UserError, match="not a weighted sum"):
        attention_maps(with_own(translator, scaled_dot_product_attention=squared), LONG, "Zwei")


def test_an_encoder_may_be_deeper_than_the_decoder(run):
    translator = Translator.load(run, device="cpu")
    del translator.model.decoder[1]
    maps = attention_maps(translator, "People", "Zwei")
    assert [len(getattr(maps, kind)) for kind in KINDS] == [2, 1, 1]
    assert [t for t in texts(maps.figure(heads=0)) if t.startswith("layer")] == [
        f"layer {n}" for n in (0, 1, 0, 0)
    ]
    assert maps.view().html.count("<summary>layer") == 4
