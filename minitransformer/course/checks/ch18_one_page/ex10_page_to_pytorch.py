import numpy as np

from minitransformer.course.checks.ch18_one_page import library_model, milestone, run, same_names
from minitransformer.course.expect import same


def pytorch_state(weights):
    state = {"embedding.weight": weights["embedding.table"]}

    def linear(theirs, *ours):
        state[f"{theirs}weight"] = np.concatenate([weights[f"{name}.weight"].T for name in ours])
        state[f"{theirs}bias"] = np.concatenate([weights[f"{name}.bias"] for name in ours])

    for layer in sorted({".".join(name.split(".")[:2]) for name in weights} - {"embedding.table"}):
        attentions = {"self": "self_attn"}
        if layer.startswith("decoder"):
            attentions["cross"] = "multihead_attn"
        for kind, theirs in attentions.items():
            ours = f"{layer}.{kind}_attention"
            linear(f"{layer}.{theirs}.in_proj_", f"{ours}.query", f"{ours}.key", f"{ours}.value")
            linear(f"{layer}.{theirs}.out_proj.", f"{ours}.output")
        linear(f"{layer}.linear1.", f"{layer}.feed_forward.inner")
        linear(f"{layer}.linear2.", f"{layer}.feed_forward.outer")
        for number, kind in enumerate([*attentions, "feed_forward"], start=1):
            state[f"{layer}.norm{number}.weight"] = weights[f"{layer}.around_{kind}.norm.gain"]
            state[f"{layer}.norm{number}.bias"] = weights[f"{layer}.around_{kind}.norm.bias"]
    return state


solution = pytorch_state
exercise = milestone(
    pytorch_state,
    hints=[
        "No number changes. Weights are only renamed, transposed and stacked.",
        "PyTorch computes x @ weight.T, so transpose every layer's matrix, the square ones too. "
        "The embedding table stays as it is.",
        "in_proj_weight is np.concatenate of the query's, key's and value's transposed matrices. "
        "The feed-forward norm is norm2 in the encoder, but norm3 in the decoder.",
    ],
)


@exercise.check
def every_weight_is_where_pytorch_looks_for_it(pytorch_state, rng):
    for layers in (1, 3):
        weights = library_model(rng, layers)[1]
        got, want = run(pytorch_state, weights), solution(weights)
        same_names(got, want)
        for name in want:
            same(got[name], want[name], name)


exercise.mistake(
    "weight-layout",
    "PyTorch keeps a matrix as (d_out, d_in). Transpose each one before you stack them.",
    {'.weight"].T for': '.weight"] for'},
    {'.weight"].T for name in ours])': '.weight"] for name in ours], axis=1)'},
)
