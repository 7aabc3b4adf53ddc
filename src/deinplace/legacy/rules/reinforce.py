"""Replaces `.reinforce(reward)` by the loss whose gradient it gave.

A sample may travel through any container before it gets its reward, so it carries its log-probability with it. One that
was drawn out of sight has none, and raises.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.helpers import defined
from deinplace.legacy.patterns.names import project_defines, tests_python
from deinplace.legacy.patterns.nodes import argument, is_spread
from deinplace.legacy.rulings import Ruling, Rulings
from deinplace.transforms.cst.template import Template, with_parts
from deinplace.transforms.editing.changes import with_brackets
from deinplace.transforms.editing.edits import Change

_HELPERS = {
    "_multinomial": '''\
def _multinomial(probs, num_samples=1, replacement=False):
    """Draws samples that can be given a reward."""
    sample = probs.multinomial(num_samples, replacement)
    sample.log_prob = probs.gather(-1, sample).log()
    return sample
''',
    "_sample": '''\
def _sample(distribution):
    """Draws a sample that can be given a reward."""
    sample = distribution.sample()
    sample.log_prob = distribution.log_prob(sample)
    return sample
''',
    "_reinforce": '''\
def _reinforce(sample, reward):
    """Gives a sample the loss that its reward stands for."""
    reward = sample.log_prob.new_zeros(()) + reward
    sample.loss = -(sample.log_prob.flatten() * reward.detach().flatten()).sum()
''',
    "_backward": '''\
def _backward(outputs, gradients, **options):
    """Runs backward from some outputs. A sample that was given a reward stands for its loss."""
    outputs = [getattr(output, "loss", output) for output in outputs]
    gradients = [None if given is None else given.reshape_as(output) for output, given in zip(outputs, gradients)]
    {torch}.autograd.backward(outputs, gradients, **options)
''',
}
_DISTRIBUTIONS = {"normal": "Normal", "bernoulli": "Bernoulli"}


def _propose(file: OldFile) -> Rulings:
    if file.era not in OLD_ERAS or not project_defines(file, ".reinforce(") or project_defines(file, "def reinforce("):
        return
    files = [OldFile(code, file.family, file.facts) for code in file.facts.codes]
    rewarded = {ast.unparse(receiver) for each in files for _, receiver in _rewards(each)}
    if not (any(any(_draws(each)) for each in files) and any(any(_passes(each, rewarded)) for each in files)):
        cure = "sample from `torch.distributions.Categorical(p)` and minimise `-log_prob(action) * reward`"
        yield from (file.report(call, "is gone", cure, raises=True) for call, _ in _rewards(file))
        return
    for call, _ in _rewards(file):
        yield _calling(file, call, "_reinforce", ["{func.value}", *_arguments(call)], "is gone")
    for call, name, operands in _draws(file):
        if name in _DISTRIBUTIONS:
            operands = [f"{file.torch}.distributions.{_DISTRIBUTIONS[name]}({', '.join(operands)})"]
        yield _calling(
            file, call, "_sample" if name in _DISTRIBUTIONS else "_multinomial", operands, "may get a reward"
        )
    for call in _passes(file, rewarded):
        says = "starts from samples that were given a reward"
        if file.dotted(call.func):
            yield _calling(file, call, "_backward", _arguments(call), says)
        elif isinstance(call.func, ast.Attribute):
            yield file.rewrite(call.func.value, "{self}.loss", says, raises=True)


def _calling(file: OldFile, call: ast.Call, helper: str, arguments: list[str], says: str) -> Ruling:
    change = Change(with_brackets(file, call), Template(with_parts(f"{helper}({', '.join(arguments)})")))
    text = _HELPERS[helper].replace("{torch}", file.torch) if "{torch}" in _HELPERS[helper] else _HELPERS[helper]
    return file.change(call, says, change, *defined(file, text), raises=True)


def _arguments(call: ast.Call) -> list[str]:
    keywords = [str(keyword.arg).replace("retain_variables", "retain_graph") for keyword in call.keywords]
    return [*(f"{{args[{at}]}}" for at in range(len(call.args))), *(f"{name}={{kw[{name}]}}" for name in keywords)]


def _rewards(file: OldFile) -> Iterator[tuple[ast.Call, ast.expr]]:
    for call, receiver, _ in file.methods("reinforce"):
        if len(call.args) == 1 and not is_spread(call) and not tests_python(file, call):
            yield call, receiver


def _draws(file: OldFile) -> Iterator[tuple[ast.Call, str, list[str]]]:
    """Yields each sampling from what may be a Variable, with its name and the templates of its operands."""
    names = "multinomial", *_DISTRIBUTIONS
    found = [(call, name, source, ["{func.value}"]) for call, source, name in file.methods("multinomial", "bernoulli")]
    found += [(call, name, call.args[0], []) for call, name in file.functions(*names) if call.args]
    for call, name, source, first in found:
        value, operands = file.facts[source], [*first, *_arguments(call)]
        is_torchs = value.kind == "tensor" or file.dotted(call.func) == f"torch.{name}" or not call.args
        fits = name == "multinomial" or (len(operands) == (2 if name == "normal" else 1) and not call.keywords)
        if is_torchs and fits and value.grad and ".init." not in file.dotted(call.func) and not is_spread(call):
            yield call, name, operands


def _passes(file: OldFile, rewarded: set[str]) -> Iterator[ast.Call]:
    """Yields the backward passes that start from samples."""
    for call, receiver, _ in file.methods("backward"):
        if ast.unparse(receiver) in rewarded and not call.args:
            yield call
    for call, _ in file.functions("backward"):
        if len(call.args) == 2 and not is_spread(call) and argument(call, None, "grad_variables") is None:
            yield call


RULE = legacy_rule(
    "legacy-reinforce",
    _propose,
    "`.reinforce(reward)` becomes a loss",
    "PyTorch 0.3 removed it. Small functions are added to the file, with which a sample keeps its log-probability and "
    "gets the loss `-log_prob * reward`. It is listed unless the sampling and its backward pass are both found.",
    "probs = F.softmax(nn.Linear(2, 2).weight, dim=1)\naction = probs.multinomial(1)\n"
    "action.reinforce(2.0)\naction.backward()",
    *("probs.multinomial(1)", "_multinomial(probs, 1)"),
    *("action.reinforce(2.0)", "_reinforce(action, 2.0)"),
    *("action.backward", "action.loss.backward"),
)
