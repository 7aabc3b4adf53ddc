"""Random in-place statements. In a template, `$` stands for the tensor written to and `#` for a loop's counter."""

from generated.expressions import MATRIX, VECTOR

CALLS = (
    *("add_({T})", "mul_({T})", "sub_({T}, alpha=2)", "div_(2)", "mul_({N})", "relu_()", "sigmoid_()", "tanh_()"),
    *("clamp_(-1, 1)", "neg_()", "masked_fill_({T} > 0, 0.5)", "addcmul_({T}, {T})", "lerp_({T}, 0.25)", "sin_()"),
    *("add_({v})", "abs_()", "cumsum_(0)", "index_add_(0, order, {T})", "index_fill_(0, order[:1], 2.0)"),
)
RARE_CALLS = (
    *("copy_({T})", "copy_({v})", "zero_()", "fill_(2)", "fill_({V}[0])", "normal_()", "uniform_()", "gt_(0)"),
    *("detach_()", "unsqueeze_(0).squeeze_(0)", "t_()", "index_copy_(0, order, {T})", "bernoulli_(0.5)"),
    "index_put_((order,), {T})",
)
FUNCTIONS = (
    *("F.relu($, inplace=True)", "F.relu_($)", "torch.sigmoid_($)", "F.silu($, inplace=True)", "F.elu($, 1.0, True)"),
    *("F.dropout($, 0.5, flag, inplace=True)", "nn.ReLU(inplace=True)($)", "F.leaky_relu($, 0.1, inplace=flag)"),
    *("torch.clamp_($, min=0)", "F.hardtanh_($)"),
)
OUT = (
    *("torch.add({T}.detach(), 1, out=$)", "torch.mul({T}, {T}, out=$)", "torch.sin({T}, out=$)"),
    *("torch.tanh($, out=$)", "torch.cumsum({T}.detach(), 0, out=$)"),
)
_ROW = ("{v}", "{v}", "{V}", "{N}", "{V}[0]", "{M}[:1]", "{V}[:1]")
_ENTRY = ("{N}", "{V}[1]", "{M}.sum()", "{V}[:1]")
# Each index with the values that fit it.
STORES = {
    MATRIX: (
        *((index, _ROW) for index in ("0", "-1", "n", ":, 1", "..., 2", "1, :", "order[0]", ":, n")),
        *((index, _ENTRY) for index in ("0, 1", "n, -1", "1][2", "order, order", "1:, 0", "{M} > 0", "$ < 0")),
        *((index, ("{m}", "{V}", "{N}")) for index in (":", "...", "order", ":, order", "None", "[2, 0, 1]")),
        ("1:", ("{M}[:2]", "{M}[1:].sin()", "{V}", "{N}")),
        (":, :2", ("{M}[:, 1:]", "{M}[:, :1]", "$[:, :2].tanh()", "{N}")),
        ("::2", ("{M}[1:] * 2", "{V}", "{N}")),
        (":2, 1:", ("{M}[1:, :2]", "{V}[:2]", "{N}")),
        ("keep", ("{M}[keep]", "$[keep].sin()", "{V}", "{N}")),
        (":, keep", ("{M}[:, keep]", "{N}")),
        ("{V} > 0", ("{V}", "{N}")),
        ("$ > 0", ("$[$ > 0].sqrt()", "{M}[$ > 0]", "$[$ > 0].log()")),
        ("order[:2], 1", ("{V}[:2]", "{N}")),
        ("order - 3", ("{m}", "{N}")),
        ("order // 2", ("{N}", "{V}")),
    ),
    VECTOR: (
        *((index, _ENTRY) for index in ("0", "n", "-1", "{V} > 0", "keep", "order[1]")),
        *((index, ("{v}", "{N}")) for index in (":", "order")),
        ("1:", ("{V}[:2] * 2", "{M}[0, :2]", "{N}")),
        ("keep", ("{V}[keep]",)),
    ),
}
LOOPS = (
    *("range(3)", "range(3)", "range(3)", "range(len($))", "range($.size(0))", "range(1, 3)", "range(n)"),
    *("reversed(range(3))", "range(2, -1, -1)", "range(0, 3, 2)", "(2, 0, 0)", "order.tolist()"),
)
ALLOCATIONS = (
    *("torch.zeros(3, 3)", "torch.zeros(3, 3)", "torch.zeros_like({M})", "{M}.new_zeros(3, 3)", "torch.ones(3, 3)"),
    *("torch.full((3, 3), 2.0)", "{M}.clone()", "torch.eye(3)"),
)


def _spell(terms, templates, target):
    return terms.one_of(templates, target.shape).replace("$", target.text)


def augmented(terms):
    target = terms.reference(assignable=True, recency=0.55)
    if terms.chance(0.1):
        return [_spell(terms, ("$ /= {T}.abs() + 1", "$ **= 2", "$ %= 2", "$ -= {T} - {T}", "$ *= $"), target)]
    return [f"{target.text} {terms.random.choice('++-*')}= {terms.operand(target.shape)}"]


def call(terms, target):
    """An expression that writes to the target, and returns it."""
    roll = terms.random.random()
    if roll < 0.2:
        return _spell(terms, FUNCTIONS, target)
    if roll < 0.27:
        return _spell(terms, OUT, target)
    links = [_spell(terms, RARE_CALLS if terms.chance(0.2) else CALLS, target) for _ in range(1 + (roll > 0.8))]
    return ".".join([target.text, *links])


def call_statement(terms):
    target = terms.reference(recency=0.55)
    if target.shape == MATRIX and terms.chance(0.2):
        view = terms.random.choice(("[0]", "[:, 1]", ".diagonal()", ".t()[0]", "[order][0]", ".data[0]"))
        target = type(target)(target.text + view, VECTOR)
    return [call(terms, target)]


def store(terms):
    target = terms.reference(recency=0.55)
    index, values = terms.random.choice(STORES[target.shape])
    index, value = _spell(terms, [index], target), _spell(terms, values, target)
    if terms.chance(0.08):
        other = terms.reference(MATRIX).text
        return [f"{target.text}[{index}], {other}[1] = {value}, {terms.value(VECTOR)}"]
    return [f"{target.text}[{index}] {terms.random.choice(('=', '=', '=', '+=', '*='))} {value}"]


def entries(terms, name):
    """A matrix that is set entry by entry."""
    cells = terms.random.sample([(row, column) for row in range(3) for column in range(3)], terms.random.randint(3, 6))
    if terms.chance(0.2):
        cells.append(cells[0])
    values = ("{V}[0]", "{V}[1] * 2", "{M}[0, 1]", "{V}.sum()", "{N}", "-{V}[2]")
    values += (f"{name}[0, 0] + 1",) * terms.chance(0.2)
    stores = [f"{name}[{row}, {column}] = {terms.one_of(values)}" for row, column in cells]
    return [f"{name} = {terms.one_of(ALLOCATIONS)}", *stores]


def filled_buffer(terms, name, counter, other_statement):
    """A buffer that a loop fills. `other_statement()` gives lines to put among the loop's own."""
    row = terms.random.choice(("$[#]", "$[#]", "$[:, #]", "$[..., #]", "$[#, :]"))
    here, earlier = row.replace("#", counter), row.replace("#", f"{counter} - 1")
    values = ("{v}", "{V}", "{M}[#] * {V}", "{M}[:, #].sin()", "{M}[#]", f"{earlier} * {{V}}", f"{earlier}.tanh()")
    values += (f"{here} + {{V}}", "{N}", f"{here}.sin()", f"{here} * 2", "{V}[#]", "$.sum(0) + {V}", "{M}[#:# + 1]")
    lines = [f"$ = {terms.one_of(ALLOCATIONS)}"]
    if terms.chance(0.25):
        lines.append(f"{row.replace('#', '0')} = {terms.value(VECTOR)}")
    roll = terms.random.random()
    if roll < 0.12:
        inner = terms.random.choice(("range(3)", "range(3)", "range(# + 1)"))
        value = terms.one_of(("{M}[#, j] * 2", "{V}[#] * {V}[j]", "$[# - 1, j] + {V}[j]", "{N}"))
        body = [f"for j in {inner}:", f"    $[{terms.random.choice(('#, j', 'j, #', '#][j'))}] = {value}"]
    elif roll < 0.22:
        body = [f"$[#:# + 1] = {terms.one_of(('{M}[#:# + 1] * 2', '{V}', '{M}[#:# + 1]'))}"]
    else:
        body = [f"{here} {terms.random.choice(('=', '=', '+=', '*='))} {terms.one_of(values)}"]
    if terms.chance(0.15):
        body = [*terms.random.choice((["if # == n:", "    continue"], ["if # > n:", "    break"])), *body]
    if terms.chance(0.45):
        body = [*other_statement(), *body] if terms.chance(0.4) else [*body, *other_statement()]
    if terms.chance(0.1):
        body.append(f"{terms.reference(VECTOR, assignable=True).text} = {here}")
    header = f"for #, _ in enumerate({terms.fill('{M}')}):" if terms.chance(0.1) else f"for # in {terms.one_of(LOOPS)}:"
    lines += [header, *(f"    {line}" for line in body)]
    return [line.replace("#", counter).replace("$", name) for line in lines]
