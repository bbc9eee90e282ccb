"""Exercise 4.3: finding the weights (section 3.4 shares some). About 20 minutes.

You will need:

    vars(module)               an object's attributes, as a dict from name to value
    isinstance(value, Module)  and likewise for Tensor and list
    tensor.node                None for a constant; anything else for a weight
    id(tensor), a is b         tell one object from another, even if their values are equal

Do not call module.parameters(): that method is a call of the function that you are writing.

Check it with course.check("4.3") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.nn.module import Module


def named_parameters(module: Module) -> dict[str, Tensor]:
    """Every weight in a module's attributes: the Tensors themselves, by dotted name.

    Look inside Modules and lists, to any depth, and ignore everything else. The weight
    module.layers[0].bias is named "layers.0.bias". Keep the order of the attributes, and finish
    with each before going on to the next. A weight that is reached twice is listed once, under
    its first name.
    """
    raise NotImplementedError
