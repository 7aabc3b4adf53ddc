"""Random tensor programs, valid by construction for the most part, and biased towards writes that can be edited.

They stay inside the assumptions of `safe`: only the entry point is called from outside, arguments have the default
dtype, and the count `n` is never zero.
"""

import itertools
import re
from contextlib import contextmanager
from dataclasses import dataclass

import hypothesis.strategies
from generated import writes
from generated.expressions import MATRIX, VECTOR, Expressions, Reference
from generated.routes import ROUTES

HEADER = """\
import collections, copy, dataclasses, functools, itertools
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import nn

order = torch.tensor([2, 0, 1])
keep = torch.tensor([True, False, True])
"""
LAYERS = (
    *("nn.ReLU(inplace=True)", "nn.SiLU(inplace=True)", "nn.Dropout(0.5, inplace=True)", "nn.LeakyReLU(0.1, True)"),
    *("nn.ELU(inplace=True)", "nn.Linear(3, 3)", "nn.Linear(3, 3)", "nn.Identity()", "nn.Sigmoid()", "nn.Dropout(0.5)"),
)
_CALLS = """\
def drive(make):
    target, seen = {target}, []
    for flag, n, other in ((True, 2, make(3, 3)), (False, 1, make.data(3, 3).t()), (True, 1, make.data(3, 3))):
        if isinstance(target, nn.Module):
            target.train(flag)
        seen.append(target(make(3, 3), other, make(3), flag, n))
    return seen, target
"""
FUNCTION_DRIVER, MODULE_DRIVER = _CALLS.format(target="run"), _CALLS.format(target="Net()")
SCRIPT_DRIVER = """\
def drive(make):
    return {name: value for name, value in sorted(globals().items()) if name.rstrip("0123456789") in (*"mvwxy", "box")}
"""
ARGUMENTS = (Reference("x", MATRIX), Reference("y", MATRIX), Reference("w", VECTOR))


@dataclass(frozen=True)
class Program:
    source: str
    driver: str

    def __repr__(self):
        return f"\n{self.source}"


def _indented(lines):
    return [f"    {line}" for line in lines]


class Builder:
    def __init__(self, random):
        self.random = random
        self.terms = Expressions(random, list(ARGUMENTS), mixes_dtypes=random.random() < 0.15)
        self.numbers = itertools.count(1)
        self.definitions = []
        self.callables = []  # templates of calls that take and return a matrix
        self.depth = 0
        self.in_script = False

    def name(self, stem):
        return f"{stem.lower()}{next(self.numbers)}"

    def bind(self, shape, value):
        """Assigns to a new name, or to a reference that exists."""
        if self.terms.chance(0.45 if self.depth else 0.2):
            return [f"{self.terms.reference(shape, assignable=True).text} = {value}"]
        self.terms.references.append(Reference(self.name(shape), shape))
        return [f"{self.terms.references[-1].text} = {value}"]

    @contextmanager
    def scope(self, references=None):
        """What is bound inside may be unbound afterwards, so it is forgotten."""
        outer = self.terms.references, self.callables
        self.terms.references, self.callables = list(references or outer[0]), list(outer[1])
        self.depth += 1
        yield
        self.depth -= 1
        self.terms.references, self.callables = outer

    def statements(self, least, most):
        return [line for _ in range(self.random.randint(least, most)) for line in self.statement()]

    def block(self, most=2):
        with self.scope():
            return _indented(self.statements(1, most))

    def statement(self):
        simple = {self.fresh: 10, self.alias: 8, self.write: 24, self.used_call: 4, self.route: 5, self.shuffle: 1}
        simple[self.call] = 8 * bool(self.callables)
        nested = {self.branch: 4, self.loop: 4, self.attempt: 1, self.no_grad: 1.5, self.closure: 2, self.helper: 4}
        nested |= {self.buffer: 4, self.entries: 0.7, self.accumulator: 1, self.each: 1.5}
        weights = simple | nested if self.depth < 2 else simple
        return self.random.choices(list(weights), list(weights.values()))[0]()

    def fresh(self):
        shape = self.terms.shape()
        return self.bind(shape, self.terms.fresh(shape))

    def alias(self):
        shape = self.terms.shape()
        return self.bind(shape, self.terms.sharing(shape))

    def write(self):
        return self.random.choice((writes.augmented, writes.call_statement, writes.store))(self.terms)

    def used_call(self):
        target = self.terms.reference(recency=0.55)
        if self.terms.chance(0.15):
            target = Reference(f"({self.terms.value(target.shape)})", target.shape)
        template = self.random.choice(("$", "$", "$", "$ + {T}", "{T} * $", "{T}.sin() + $", "$ if flag else {T}"))
        value = self.terms.fill(template, target.shape).replace("$", writes.call(self.terms, target))
        return self.bind(target.shape, value)

    def route(self):
        route, shape = self.random.choice(ROUTES), self.terms.shape()
        name, defined = self.name("box"), self.name("_carry")

        def named(template, name=name):
            return re.sub("%(?! 2)", defined, self.terms.fill(template, shape).replace("$", name))

        self.definitions += named(route.definition).splitlines()
        lines, names = named(route.setup).splitlines(), [name]
        if route.members[0].startswith(("$[", "$.")) and self.terms.chance(0.2):
            names.append(self.name("box"))
            lines.append(f"{names[1]} = {name}")
        for member in self.random.sample(route.members, min(2, len(route.members))):
            self.terms.references.append(Reference(named(member, self.random.choice(names)), shape, route.assignable))
        return lines

    def shuffle(self):
        first, second = (self.terms.reference(MATRIX, assignable=True).text for _ in range(2))
        forms = (f"{first}, {second} = {second}, {first}", f"{first} = {second} = {{m}}", f"{first}, _ = {{m}}, {{M}}")
        return [self.terms.one_of(forms)]

    def branch(self):
        test = self.terms.one_of(("flag", "not flag", "n > 1", "{M}.sum() > 0.1"))
        lines = [f"if {test}:", *self.block()]
        if not self.in_script and self.depth == 0 and self.terms.chance(0.2):
            lines.append(f"    return {self.terms.reference(MATRIX).text}")
        return [*lines, "else:", *self.block()] if self.terms.chance(0.4) else lines

    def loop(self):
        counter, body = self.name("i"), self.block(3)
        if self.terms.chance(0.25):
            body += [f"    if {counter} == n - 1:", f"        {self.random.choice(('break', 'continue'))}"]
            body += self.block(1)
        if self.terms.chance(0.2):
            return [f"{counter} = 0", f"while {counter} < n:", f"    {counter} += 1", *body]
        lines = [f"for {counter} in range({self.random.choice(('n', '2', 'n + 1'))}):", *body]
        return [*lines, "else:", *self.block(1)] if self.terms.chance(0.1) else lines

    def each(self):
        """A loop whose variable is an alias."""
        name = self.name("t")
        items, shape = self.random.choice((("({M}, {M})", MATRIX), ("[{V}, {v}]", VECTOR), ("{M}.clone()", VECTOR)))
        header = f"for {name} in {self.terms.fill(items)}:"
        with self.scope([*self.terms.references, Reference(name, shape)]):
            return [header, *_indented(self.statements(1, 2))]

    def accumulator(self):
        name = self.name("m")
        start = self.random.choice(("0", "0.0", "torch.zeros(3, 3)"))
        step = f"{name} += {self.terms.value(MATRIX)}"
        self.terms.references.append(Reference(name, MATRIX))
        return [f"{name} = {start}", "for _ in range(n):", f"    {step}", *self.block(1)]

    def attempt(self):
        lines = ["try:", *self.block(), "    if flag:", "        raise KeyError", *self.block(1)]
        lines += ["except KeyError:", *self.block(1)]
        return [*lines, "finally:", *self.block(1)] if self.terms.chance(0.3) else lines

    def no_grad(self):
        manager = self.random.choice(("no_grad()", "no_grad()", "set_grad_enabled(flag)"))
        return [f"with torch.{manager}:", *self.block()]

    def buffer(self):
        name = self.name("m")

        def other_statement():
            with self.scope([*self.terms.references, *[Reference(name, MATRIX)] * self.terms.chance(0.2)]):
                return self.statement()

        lines = writes.filled_buffer(self.terms, name, self.name("i"), other_statement)
        self.terms.references.append(Reference(name, MATRIX))
        return lines

    def entries(self):
        name = self.name("m")
        lines = writes.entries(self.terms, name)
        self.terms.references.append(Reference(name, MATRIX))
        return lines

    def closure(self):
        name, captured = self.name("inner"), self.terms.reference(MATRIX).text
        roll = self.random.random()
        if roll < 0.3:
            forms = (("$ = lambda: {m}", "$()"), ("$ = lambda t={M}: t", "$()"), ("$ = {M}.add", "$({M})"))
            line, use = self.random.choice((*forms, ("$ = ({M} * k for k in range(1, 999))", "next($)")))
            self.callables.append(use.replace("$", name))
            return [self.terms.fill(line).replace("$", name)]
        rebinds = captured.isidentifier() and not self.in_script and self.terms.chance(0.5)
        # Assigning to a captured name would make it local.
        visible = [
            Reference(each.text, each.shape, each.assignable and not each.text.isidentifier())
            for each in self.terms.references
        ]
        own = [Reference("u", VECTOR), Reference("t", MATRIX), *[Reference(captured, MATRIX)] * rebinds]
        is_generator = roll > 0.85
        with self.scope([*own[:1], *visible, *own[1:]]):
            self.callables = []
            self.depth += 1
            body = [*self.statements(1, 2), f"{'yield' if is_generator else 'return'} {self.terms.value(MATRIX)}"]
            self.depth -= 1
        body = ["for _ in range(2):", *_indented(body)] if is_generator else body
        use = f"{name}({{m}}, {{V}})"
        self.callables.append(f"sum({use})" if is_generator else use)
        declaration = [f"nonlocal {captured}"] * (rebinds and captured != "t")
        return [f"def {name}(t, u):", *_indented(declaration + body)]

    def helper(self):
        name = self.name(self.random.choice(("helper", "_helper")))
        with self.scope(ARGUMENTS[::-1]):
            self.callables, in_script, self.in_script = [], self.in_script, False
            body = [*self.statements(1, 3), f"return {self.terms.value(MATRIX)}"]
            self.in_script = in_script
        self.definitions += [f"def {name}(x, y, w, flag, n):", *_indented(body)]
        self.callables.append(f"{name}({{m}}, {{M}}, {{v}}, flag, n)")
        return self.call()

    def call(self):
        value = self.terms.one_of(self.callables[-3:])
        return [value] if self.terms.chance(0.2) else self.bind(MATRIX, value)

    def body(self):
        lines = []
        for shape in (VECTOR, MATRIX, MATRIX)[self.random.randint(0, 1) :]:
            value = self.terms.fresh(shape)
            self.terms.references.append(Reference(self.name(shape), shape))
            lines.append(f"{self.terms.references[-1].text} = {value}")
        return lines + self.statements(2, 6)

    def returned(self):
        results = {self.terms.reference(recency=0.45).text: None for _ in range(self.random.randint(1, 3))}
        return f"return {', '.join(results)}"

    def function(self):
        return ["def run(x, y, w, flag, n):", *_indented([*self.body(), self.returned()])], FUNCTION_DRIVER

    def relay(self):
        """One tensor, a few ways to reach it, a write through one of them, and a look through all or most."""
        self.terms.references += Reference("v0", VECTOR), Reference("m0", MATRIX)
        lines = ["v0 = w.sin()", f"m0 = {self.random.choice(('x * 2', 'x.t() * 2', 'x.sin()', 'x.tanh()'))}"]
        del self.terms.references[: len(ARGUMENTS)]
        for _ in range(self.random.randint(1, 2)):
            lines += self.random.choice((self.alias, self.route, self.route, self.closure))()
        for _ in range(self.random.randint(1, 2)):
            lines += self.random.choice((self.write, self.write, self.write, self.used_call, self.statement))()
        seen = [each.text for each in self.terms.references if self.terms.chance(0.8)]
        seen += [self.terms.fill(template) for template in self.callables]
        return ["def run(x, y, w, flag, n):", *_indented([*lines, f"return [{', '.join(seen)}]"])], FUNCTION_DRIVER

    def module(self):
        setup = ["super().__init__()"]
        for _ in range(self.random.randint(1, 3)):
            name, layers = self.name("self.layer"), self.random.choices(LAYERS, k=self.random.randint(1, 3))
            setup.append(f"{name} = {layers[0] if len(layers) == 1 else 'nn.Sequential(' + ', '.join(layers) + ')'}")
            self.callables += [f"{name}({{{hole}}})" for hole in "Mm"[: self.random.randint(1, 2)]]
        for line, use in (
            ("self.state = torch.zeros(3, 3)", "self.state"),
            ("self.register_buffer('memory', torch.ones(3, 3))", "self.memory"),
        ):
            if self.terms.chance(0.35):
                setup.append(line)
                self.terms.references.append(Reference(use, MATRIX))
        if self.terms.chance(0.3):
            setup.append("self.weight = nn.Parameter(torch.randn(3, 3))")
            self.callables.append("{M} * self.weight")
        forward = [*self.body(), *self.call(), *self.statements(0, 2), self.returned()]
        methods = ["def __init__(self):", *_indented(setup), "def forward(self, x, y, w, flag, n):"]
        return ["class Net(nn.Module):", *_indented(methods + _indented(forward))], MODULE_DRIVER

    def script(self):
        self.in_script = True
        inputs = [
            f"flag, n = bool(torch.rand(()) < 0.5), {self.random.randint(1, 2)}",
            "w0 = torch.randn(7, 3, requires_grad=True)",
            "x, y, w = w0[:3] * 1, w0[3:6].detach() * 1, w0[6] * 1",
        ]
        return inputs + self.body(), SCRIPT_DRIVER


def program(random):
    builder = Builder(random)
    lines, driver = random.choices((builder.function, builder.relay, builder.module, builder.script), (4, 4, 2, 1))[0]()
    return Program("\n".join([HEADER, *builder.definitions, *lines, ""]), driver)


def for_programs(count, seed):
    """A decorator that calls a function with each of `count` programs."""
    # Hypothesis draws one seed a program, and `checking.shrink` works on the program's own syntax.
    programs = hypothesis.strategies.randoms(use_true_random=True).map(program)
    settings = hypothesis.settings(
        max_examples=count,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    return lambda test: hypothesis.seed(seed)(settings(hypothesis.given(programs)(test)))
