"""Roundabout ways in which Python hands one tensor to a second reference.

In a route, `$` is a new name, `{T}` the tensor that goes in, and `%` the name of a new top-level definition.
"""

from typing import NamedTuple


class Route(NamedTuple):
    setup: str
    members: tuple[str, ...]
    """The references that it leaves behind."""
    definition: str = ""
    assignable: bool = True


def _reading(setup, member, definition=""):
    return Route(setup, (member,), definition, assignable=False)


_HOLDER = """\
class %:
    def __init__(self, item):
        self.item = item
    @property
    def view(self):
        return self.item[:]
    def put(self, item):
        self.item = item
    def __getitem__(self, key):
        return self.item
    def __enter__(self):
        return self.item
    def __exit__(self, *error):
        pass"""
_FUNCTION = """\
class %(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t):
        ctx.save_for_backward(t)
        return t.sin()
    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0].cos()"""
_RECORDER = """\
class %(nn.Module):
    def forward(self, t):
        self.last = t
        return t * 2"""

ROUTES = (
    Route("$ = [{T}, {T} * 2]", ("$[0]", "$[1]", "$[-1]", "$[n - 1]")),
    Route("$ = []\n$.append({T})", ("$[0]", "$[-1]")),
    Route("$ = [{T}.clone()] * 2", ("$[0]", "$[1]")),
    Route("$ = [{T} + k for k in range(2)]", ("$[0]", "$[1]")),
    Route("$ = [{T} for _ in range(2)]", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2]\n$ += [{T}]", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2]\n$.insert(0, {T})", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2]\n$.extend(({T},))", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2, {T}]\n$.reverse()", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2, {T}]\ndel $[0]", ("$[0]",)),
    Route("$ = [{T} * 2, {T}]\n$.pop(0)", ("$[0]",)),
    Route("$ = [{T} * 2, {T} * 3]\n$[:1] = [{T}]", ("$[0]", "$[1]")),
    Route("$ = [None, {T} * 3]\n$[n % 2] = $[0] = {T}", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2, {T}][::-1]", ("$[0]", "$[1]")),
    Route("$ = [{T} * 2] + [{T}]", ("$[0]", "$[1]")),
    Route("_, *$ = {T} * 2, {T}, {T} * 3", ("$[0]", "$[1]")),
    Route("$ = [*({T}, {T} * 2)]", ("$[0]", "$[1]")),
    Route("$ = [[{T} * 2]] * 2", ("$[0][0]", "$[1][0]")),
    Route("$ = sorted([{T}, {T} * 2], key=len)", ("$[0]", "$[1]")),
    Route("$ = list(map(lambda t: t[:], [{T}]))", ("$[0]",)),
    Route("$ = list(filter(torch.is_tensor, [None, {T}]))", ("$[0]",)),
    Route("$ = [b for a, b in zip([{T} * 2], [{T}])]", ("$[0]",)),
    Route("$ = [t for _, t in enumerate(reversed([{T}, {T} * 2]))]", ("$[0]", "$[1]")),
    Route("$ = sum([[{T}], [{T} * 2]], [])", ("$[0]", "$[1]")),
    Route("$ = list({{T}})", ("$[0]",)),
    Route("$ = list({{T}: 1})", ("$[0]",)),
    Route("$ = collections.deque([{T} * 2], maxlen=2)\n$.appendleft({T})", ("$[0]", "$[1]")),
    Route("$ = collections.defaultdict(list)\n$['a'].append({T})", ("$['a'][0]",)),
    Route("$ = {'a': {T}, 'b': {T} + 1}", ("$['a']", "$['b']", "$['ab'[flag]]")),
    Route("$ = {}\n$.setdefault('a', {T})\n$.update(b={T})", ("$['a']", "$['b']")),
    Route("$ = dict.fromkeys('ab', {T} * 2)", ("$['a']", "$['b']")),
    Route("$ = {**{'a': {T}}, 'b': {T} * 2}", ("$['a']", "$['b']")),
    Route("$ = {'a': {T} * 2}\n$ |= {'a': {T}}", ("$['a']",)),
    Route("$ = {k: t for k, t in dict(a={T}, b={T} * 2).items()}", ("$['a']", "$['b']")),
    Route("$ = dict(zip('ab', ({T}, {T} * 2)))", ("$['a']", "$['b']")),
    Route("$ = {}.get('a', {T})", ("$",)),
    Route("$ = SimpleNamespace(a={T}, b={T} * 2)", ("$.a", "$.b")),
    Route("$ = SimpleNamespace(a={T} * 2)\nsetattr($, 'a', {T})", ("$.a", "vars($)['a']")),
    Route("$ = getattr(SimpleNamespace(), 'a', {T})", ("$",)),
    Route("_ = ($ := {T}).sum()", ("$",)),
    Route("match [{T}, 1]:\n    case [$, _]:\n        pass", ("$",)),
    Route("for $ in ({T} * 2, {T}):\n    pass", ("$",)),
    Route("try:\n    raise KeyError({T})\nexcept KeyError as error:\n    $ = error.args[0]", ("$",)),
    Route("$ = functools.reduce(torch.add, [{T}])", ("$",)),
    Route("$ = functools.partial(%, {T})()", ("$",), "def %(t):\n    return t"),
    Route("$ = %(1, {T})", ("$",), "def %(*given):\n    return given[-1]"),
    Route("$ = %(**{'a': {T}})", ("$",), "def %(**given):\n    return given.pop('a')"),
    Route("$ = %({T}, n)", ("$",), "def %(t, k):\n    return %(t[:], k - 1) if k else t"),
    Route("$ = %({T}, flag)", ("$",), "def %(t, skip):\n    if skip:\n        return t\n    return t * 2"),
    Route("$ = %({T})", ("$",), "@torch.no_grad()\ndef %(t):\n    return t"),
    Route("$, _ = %({T})", ("$",), "def %(t):\n    yield from (t, t * 2)"),
    Route("$ = []\n%($, {T})", ("$[0]",), "def %(items, t):\n    items.append(t)"),
    Route("$ = %({T})", ("$[0]", "$[-1]"), "def %(t, seen=[]):\n    seen.append(t)\n    return seen"),
    Route("%({T})", ("%_last[0]",), "%_last = [None]\ndef %(t):\n    %_last[0] = t"),
    Route("$ = %({T} * 2)\n$.put({T})", ("$.item",), _HOLDER),
    Route("with %({T}) as $:\n    pass", ("$",), _HOLDER),
    Route("$ = %({T})", ("$.item",), "@dataclasses.dataclass\nclass %:\n    item: torch.Tensor"),
    Route("%.item = {T}\n$ = %()", ("$.item", "%.item"), "class %:\n    item = None"),
    Route("$ = %()\n$({T})", ("$.last",), _RECORDER),
    Route("$ = %.apply({T})", ("$",), _FUNCTION),
    Route("$ = nn.Sequential()({T})", ("$",)),
    Route("$ = []\n$_ = nn.Tanh()\n$_.register_forward_hook(lambda _, a, b: $.append(a[0]))\n$_({T})", ("$[0]",)),
    Route("$ = torch.from_numpy({T}.detach().numpy())", ("$",)),
    Route("$ = torch.empty(0)\n$.data = {T}", ("$",)),
    Route("$ = torch.distributions.Normal({T}, 1.0).loc", ("$",)),
    Route("$ = {T} * 2\n$.extra = {T}", ("$.extra", "$")),
    _reading("$ = ({T}, {T} + 1)", "$[n - 1]"),
    _reading("$ = %({T}, 1)", "$.a", "% = collections.namedtuple('Pair', 'a b')"),
    _reading("$ = %({T})", "$.view", _HOLDER),
    _reading("$ = %({T})", "$['any']", _HOLDER),
    _reading("$ = %({T})", "$()", "def %(t):\n    return lambda: t"),
    _reading("$ = {T}.view_as", "$({T})"),
    _reading("$ = itertools.repeat({T})", "next($)"),
)
