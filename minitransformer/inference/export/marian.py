"""Export to the Marian format, which transformers loads and CTranslate2 converts.

Marian's model is the paper's, so exporting renames the weights and makes three adjustments:
its matrices are (out, in), its sinusoids come in another order, and it has a padding token.
"""

import json
from typing import Any

import numpy as np

from minitransformer.data.languages import code_of, split_languages
from minitransformer.data.tokenizer import END, UNKNOWN, Tokenizer
from minitransformer.inference.loading import phrasebook_of
from minitransformer.messages import UserError
from minitransformer.nn import DecoderLayer, Linear, MultiHeadAttention, Residual, Transformer
from minitransformer.runs.folder import RunConfig
from minitransformer.runs.settings import Settings

PAD_LOGIT = -1e4  # gives <pad> no probability, and still fits in 16 bits
USUAL_LENGTH = 15  # of an output, in tokens


def marian_files(
    model: Transformer, tokenizer: Tokenizer, settings: Settings
) -> tuple[dict[str, Any], dict[str, bytes], dict[str, Any]]:
    """The weights, the files that go with them, and config.json."""
    vocabulary = [*tokenizer.pieces(range(tokenizer.size)), "<pad>"]
    files = {
        "source.spm": tokenizer.model,
        "target.spm": tokenizer.model,
        "vocab.json": as_json({piece: token for token, piece in enumerate(vocabulary)}),
        "tokenizer_config.json": as_json(tokenizer_config(settings)),
        "generation_config.json": as_json(generation_config(settings)),
    }
    return marian_weights(model), files, model_config(settings)


def check_fits(config: RunConfig) -> None:
    if phrasebook_of(config) == "phrasebook" and code_of(split_languages(config.langs)[0]) == "en":
        raise UserError(
            "The Marian format cannot hold this model: translate puts each word into the "
            "phrasebook's own case first, and an export would translate differently.\n"
            "To export, train on real text, such as --data multi30k."
        )
    settings, reasons = config.settings, []
    if settings.norm != "post":
        reasons.append("it has norm=pre, and Marian normalizes after each sub-layer")
    if settings.positions != "sinusoidal":
        # transformers would load such a table, but swaps in sinusoids once the model is saved.
        reasons.append("it has positions=learned, and Marian's are fixed sinusoids")
    keys, values = settings.key_width, settings.value_width
    if not keys * settings.heads == values * settings.heads == settings.d_model:
        reasons.append(
            f"it has d_k={keys} and d_v={values}, and Marian needs both to be "
            f"d_model / heads = {settings.d_model / settings.heads:g}"
        )
    if reasons:
        raise UserError(
            f"The Marian format cannot hold this model: {'; '.join(reasons)}.\n"
            "To export, train with the defaults of norm, positions, d_k and d_v."
        )


def marian_weights(model: Transformer) -> dict[str, np.ndarray]:
    # Marian puts all sines before all cosines. No layer cares how the model dimension is ordered,
    # so long as all agree: reorder it in every weight that reads it or writes it.
    width = model.config.d_model
    order, same = np.r_[0:width:2, 1:width:2], slice(None)

    # The decoder starts from <pad>, whose row is zero like our START's.
    table = np.pad(model.embedding.table.data[:, order], ((0, 1), (0, 0)))
    logits_bias = np.zeros((1, len(table)))
    logits_bias[0, -1] = PAD_LOGIT
    weights = {"model.shared.weight": table, "final_logits_bias": logits_bias}

    def add_linear(name: str, linear: Linear, inputs: Any, outputs: Any) -> None:
        weights[f"{name}.weight"] = linear.weight.data[inputs][:, outputs].T
        weights[f"{name}.bias"] = linear.bias.data[outputs]

    def add_norm(name: str, residual: Residual) -> None:
        weights[f"{name}_layer_norm.weight"] = residual.norm.gain.data[order]
        weights[f"{name}_layer_norm.bias"] = residual.norm.bias.data[order]

    def add_attention(name: str, attention: MultiHeadAttention, residual: Residual) -> None:
        add_linear(f"{name}.q_proj", attention.query, order, same)
        add_linear(f"{name}.k_proj", attention.key, order, same)
        add_linear(f"{name}.v_proj", attention.value, order, same)
        add_linear(f"{name}.out_proj", attention.output, same, order)
        add_norm(name, residual)

    for stack in ("encoder", "decoder"):
        for index, layer in enumerate(getattr(model, stack)):
            name = f"model.{stack}.layers.{index}"
            add_attention(f"{name}.self_attn", layer.self_attention, layer.around_self)
            if isinstance(layer, DecoderLayer):
                add_attention(f"{name}.encoder_attn", layer.cross_attention, layer.around_cross)
            add_linear(f"{name}.fc1", layer.feed_forward.inner, order, same)
            add_linear(f"{name}.fc2", layer.feed_forward.outer, same, order)
            add_norm(f"{name}.final", layer.around_feed_forward)
    return {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}


def special_ids(settings: Settings) -> dict[str, int | None]:
    pad = settings.vocab_size
    return {
        "pad_token_id": pad,
        "decoder_start_token_id": pad,
        "eos_token_id": END,
        "forced_eos_token_id": None,  # the default is 0, which is our <unk>
    }


def model_config(settings: Settings) -> dict[str, Any]:
    stack = {"layers": settings.layers, "attention_heads": settings.heads, "ffn_dim": settings.d_ff}
    return {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "vocab_size": settings.vocab_size + 1,
        "d_model": settings.d_model,
        **{f"{side}_{key}": stack[key] for side in ("encoder", "decoder") for key in stack},
        "decoder_layers": settings.decoder_depth,
        "max_position_embeddings": settings.max_length,
        "activation_function": "relu",
        "scale_embedding": True,
        "share_encoder_decoder_embeddings": True,
        "tie_word_embeddings": True,
        "dropout": settings.dropout,
        **special_ids(settings),
    }


def tokenizer_config(settings: Settings) -> dict[str, Any]:
    return {
        "tokenizer_class": "MarianTokenizer",
        "model_max_length": settings.max_length,
        "split_special_tokens": True,  # "</s>" in a sentence is text, as it is for us
        "clean_up_tokenization_spaces": False,
    }


def generation_config(settings: Settings) -> dict[str, Any]:
    config: dict[str, Any] = {
        "num_beams": settings.beam,
        "max_length": settings.max_length,
        "suppress_tokens": [UNKNOWN, settings.vocab_size],
        "begin_suppress_tokens": [END],
        **special_ids(settings),
    }
    if settings.beam > 1:
        # transformers divides by L^p, and we by ((5 + L) / 6)^alpha. With this p, the two grow
        # at the same rate at the usual length.
        config["length_penalty"] = round(settings.alpha * USUAL_LENGTH / (5 + USUAL_LENGTH), 4)
    return config


def as_json(content: dict[str, Any]) -> bytes:
    # Escaped to ASCII, since some versions of transformers read it in the system's encoding.
    return (json.dumps(content, indent=2) + "\n").encode()
