import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.nn.module import Module, children, parameter
from minitransformer.nn.module import named_parameters as ours

exercise = Exercise(
    supplies=[ours],
    helpers=[children],
    hints=[
        "A model is a tree. Its leaves are Tensors, and its branches are Modules and lists.",
        "Write an inner function visit(name, value) that records a weight, or else calls itself "
        "on each child. One record of what has been seen must serve the whole walk.",
        "The children are vars(value).items() for a Module and enumerate(value) for a list. "
        "Record a Tensor if its node is not None and its id() is not yet in a set of those seen.",
    ],
)


def holder(**attributes):
    module = Module()
    vars(module).update(attributes)
    return module


def weight():
    """All have equal values, so that only identity tells them apart."""
    return parameter(np.zeros(2))


def compare(named_parameters, module):
    got, want = named_parameters(module), ours(module)
    expect(isinstance(got, dict), f"Return a dict, not {type(got).__name__}.")
    expect(
        len({id(value) for value in got.values()}) == len(got),
        f"One weight is listed under two of {list(got)[:6]}, so each step would update it twice.",
        mistake="tied-weights-twice",
    )
    same(", ".join(map(str, got)), ", ".join(want), "The list of names")
    claim = "Return the Tensors themselves. Updating a copy would not change the model."
    expect(all(got[name] is want[name] for name in want), claim)


@exercise.check
def weights_are_found_and_constants_are_not(named_parameters):
    compare(named_parameters, holder(weight=weight(), bias=weight()))
    others = {"heads": 4, "name": "a", "norm": None, "array": np.ones(2)}
    compare(named_parameters, holder(fixed=Tensor(np.ones(2)), weight=weight(), **others))
    compare(named_parameters, holder())


@exercise.check
def modules_and_lists_are_searched(named_parameters):
    compare(named_parameters, holder(inner=holder(w=weight()), last=weight()))
    compare(named_parameters, holder(layers=[holder(w=weight()), holder(w=weight())]))
    compare(named_parameters, holder(mixed=[weight(), 3, [holder(deep=holder(w=weight()))]]))


@exercise.check
def a_shared_weight_is_listed_once(named_parameters):
    table, layer = weight(), holder(w=weight())
    compare(named_parameters, holder(source=table, output=table))
    compare(named_parameters, holder(source=holder(table=table), output=holder(table=table)))
    compare(named_parameters, holder(layers=[layer, layer]))


@exercise.check
def a_whole_transformer_twice(named_parameters):
    model = Transformer(ModelConfig(vocab_size=5, layers=1, d_model=4, d_ff=4, heads=1))
    for _ in range(2):  # nothing may be remembered from one call to the next
        compare(named_parameters, model)


@exercise.check
def random_names(named_parameters, rng):
    inner, first, second = (f"part{n}" for n in rng.choice(10**6, 3, replace=False))
    compare(named_parameters, holder(**{inner: holder(**{first: weight()}), second: weight()}))


exercise.mistake(
    "parameters-missed",
    "Lists are not searched, so a list of layers would never be trained.",
    {"list | tuple": "tuple"},
)
exercise.mistake(
    "parameters-missed",
    "The modules within a module are not searched, so their weights would never be trained.",
    {"in children(value):": "in children(value) if value is module else ():"},
)
exercise.mistake(
    "constant-trained",
    "A constant is listed as a weight. A Tensor whose node is None gets no gradient.",
    {" and value.node is not None": ""},
)
