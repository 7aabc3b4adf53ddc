"""Random expressions of a wanted shape, over the references that are in scope.

Every tensor is a 3x3 matrix or a vector of 3, so that any combination runs, and a swapped axis is silent.
Templates have holes: `{M}` and `{V}` take a reference to a matrix or a vector, `{T}` one of the wanted shape.
"""

import re
from dataclasses import dataclass

MATRIX, VECTOR = "M", "V"

FRESH = {
    "T": (
        *("{T} * 2", "{T} + {T}", "{T} * {T}", "{T} - 1", "{T}.clone()", "{T} * {V}", "-{T}", "{T}.sin()"),
        *("{T}.sigmoid()", "torch.tanh({T})", "F.relu({T})", "{T}.softmax(-1)", "{T}.cumsum(0)", "{T}.flip(0)"),
        *("torch.zeros_like({T})", "torch.ones_like({T})", "torch.where({T} > 0, {T}, {T})", "{T}.detach().clone()"),
        *("{T}[order]", "sum([{T}, {T}])", "{T} / ({T}.abs() + 1)", "F.gelu({T})", "{T}.clamp(min=-0.5)"),
    ),
    MATRIX: ("{M} @ {M}", "torch.zeros(3, 3)", "torch.eye(3)", "torch.outer({V}, {V})", "torch.stack([{V}, {V}, {V}])"),
    VECTOR: ("{M}.sum(0)", "{M} @ {V}", "torch.ones(3)", "{M}.max(1).values", "{M}.mean(dim=1)", "{V}.new_zeros(3)"),
}
SHARING = {
    "T": (
        *("{T}", "{T}", "{T}", "{T}[:]", "{T}[...]", "{T}.view_as({T})", "{T}.contiguous()", "{T}.float()", "+{T}"),
        *("{T}.to({T}.dtype)", "{T}.type_as({T})", "{T}.detach()", "{T}[None][0]", "{T}.unsqueeze(0).squeeze(0)"),
        *("torch.as_tensor({T})", "F.dropout({T}, 0.5, flag)", "nn.Identity()({T})", "({T} if flag else {T})"),
        *("({T} if flag else {T} * 2)", "[{T}, {T}][n % 2]", "{T}.expand_as({T})", "(flag and [{T}] or [{T}])[0]"),
        *("max([{T}, {T}], key=len)", "next(iter([{T}]))", "dict(k={T})['k']", "(lambda t: t)({T})", "{T}.cpu()"),
        *("torch.broadcast_tensors({T}, {T})[0]", "{T}.split(3)[0]", "{T}.data", "copy.copy([{T}])[0]"),
    ),
    MATRIX: ("{M}.t()", "{M}.T", "{M}.reshape(9).view(3, 3)", "{M}.view(9).view(3, 3)", "torch.einsum('ij->ji', {M})"),
    VECTOR: ("{M}[0]", "{M}[:, 1]", "{M}[-1]", "{M}.diagonal()", "{M}.flatten()[2:5]", "{M}[order[0]]", "{M}[n]"),
}
OTHER_DTYPE = (
    *("{T}.double()", "{T}.to(torch.float64) * 2", "torch.ones_like({T}, dtype=torch.float64)", "({T} > 0).float()"),
    *("{T}.double().sin()", "({T} * 3).long()", "{T}.type(torch.DoubleTensor)", "({T} > 0) * 1"),
)
NUMBERS = ("2", "0.5", "-1.5", "n", "1 + n")


@dataclass(frozen=True)
class Reference:
    text: str
    shape: str
    assignable: bool = True


class Expressions:
    def __init__(self, random, references, *, mixes_dtypes):
        self.random, self.references, self.mixes_dtypes = random, references, mixes_dtypes

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self):
        return MATRIX if self.chance(0.7) else VECTOR

    def reference(self, shape=None, *, assignable=False, recency=0.4):
        """Recent ones are likelier, so that a write meets the aliases that were just made."""
        fitting = [each for each in self.references if shape in (None, each.shape) and each.assignable >= assignable]
        while len(fitting) > 1 and not self.chance(recency):
            fitting.pop()
            if self.chance(0.1):
                return self.random.choice(fitting)
        return fitting[-1]

    def fill(self, template, shape=MATRIX):
        def hole(match):
            if match[1] == "N":
                return self.random.choice(NUMBERS)
            wanted = shape if match[1] == "T" else match[1]
            return self.value(wanted.upper()) if wanted.islower() else self.reference(wanted).text

        return re.sub(r"\{([MVTNmv])\}", hole, template)

    def one_of(self, templates, shape=MATRIX):
        """`{N}` is a number; `{m}` and `{v}` are any expression of that shape."""
        return self.fill(self.random.choice(templates), shape)

    def fresh(self, shape):
        if self.mixes_dtypes and self.chance(0.3):
            return self.one_of(OTHER_DTYPE, shape)
        return self.one_of(FRESH["T" if self.chance(0.75) else shape], shape)

    def sharing(self, shape):
        """May share memory with a reference."""
        return self.one_of(SHARING["T" if self.chance(0.7 if shape == MATRIX else 0.3) else shape], shape)

    def value(self, shape):
        roll = self.random.random()
        return self.reference(shape).text if roll < 0.4 else self.fresh(shape) if roll < 0.85 else self.sharing(shape)

    def operand(self, shape):
        """Anything that broadcasts to the shape."""
        roll = self.random.random()
        if roll < 0.25:
            return self.one_of((*NUMBERS, "{V}[1]", "{M}.mean()"))
        return self.value(VECTOR if roll < 0.35 else shape)
