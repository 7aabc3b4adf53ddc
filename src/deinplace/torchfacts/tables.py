"""Names that torch gives a meaning to."""

from __future__ import annotations

from typing import Literal

METADATA = frozenset({"shape", "dtype", "device", "ndim", "is_cuda", "layout"})

UNSEEN_ACTIVATION = "the activation of a library's layer"
"""The operation that is taken to save such a layer's result."""
SAVE_BY_KERNEL = frozenset({"LSTM", "GRU", "RNN", "scaled_dot_product_attention"})
"""Whether these keep their result for backward depends on the kernel that runs them."""


GradMode = Literal["on", "off", "either", "presumed", "doubted"]
"""The last two are on, unless code that is not followed has switched them off: always, or for some callers."""


GRAD_MODES: dict[str, GradMode] = {
    "no_grad": "off",
    "inference_mode": "off",
    "set_grad_enabled": "either",
    "_set_grad_enabled": "either",
    "enable_grad": "on",
}


LAYER_CONTAINERS = frozenset(f"torch.nn.{name}" for name in ("Sequential", "ModuleList", "ModuleDict"))


def canonical(dotted: str) -> str:
    if dotted.startswith("torch.nn.modules.") and dotted.rpartition(".")[2][0].isupper():
        return f"torch.nn.{dotted.rpartition('.')[2]}"
    return dotted
