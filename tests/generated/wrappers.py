"""Context managers and decorators. As in a route, `%` is the name of a new top-level definition and `$` a new name."""

from typing import NamedTuple


class Manager(NamedTuple):
    opening: str
    """The lines before the block."""
    definition: str = ""
    closing: str = ""
    swallows: bool = False
    """A `KeyError` ends the block quietly."""


class Decorator(NamedTuple):
    line: str
    definition: str = ""
    kept: str = ""
    """A reference to a matrix that it has kept since the last call."""


_FROZEN = """\
@contextlib.contextmanager
def %():
    with torch.no_grad():
        yield"""
_SWITCH = """\
class %:
    def __enter__(self):
        self.before = torch.is_grad_enabled()
        torch.set_grad_enabled(False)
    def __exit__(self, *error):
        torch.set_grad_enabled(self.before)"""
_FORGIVING = """\
class %:
    def __enter__(self):
        return self
    def __exit__(self, kind, error, trace):
        return kind is KeyError"""
_CATCHING = """\
@contextlib.contextmanager
def %():
    try:
        yield
    except KeyError:
        pass"""

MANAGERS = (
    *[Manager("with torch.no_grad():")] * 3,
    Manager("with torch.set_grad_enabled(flag):"),
    Manager("with torch.enable_grad():"),
    Manager("with contextlib.nullcontext():"),
    Manager("with warnings.catch_warnings():"),
    Manager("$ = torch.no_grad()\nwith $:"),
    Manager("with contextlib.nullcontext() if flag else torch.no_grad():"),
    Manager("with contextlib.ExitStack() as $:\n    $.enter_context(torch.no_grad())"),
    Manager("with %():", "% = torch.no_grad"),
    Manager("with %():", _FROZEN),
    Manager("with %():", _SWITCH),
    Manager(
        "$ = torch.is_grad_enabled()\ntorch.set_grad_enabled(False)\ntry:",
        closing="finally:\n    torch.set_grad_enabled($)\n    del $",
    ),
    Manager("with torch.autocast('cpu', dtype=torch.bfloat16):"),
    Manager("with torch.autocast('cpu', enabled=not flag):"),
    Manager("with contextlib.suppress(KeyError):", swallows=True),
    Manager("with %():", _FORGIVING, swallows=True),
    Manager("with %():", _CATCHING, swallows=True),
)


def _wrapping(*lines, kept=""):
    body = "".join(f"        {line}\n" for line in lines)
    head = "%_kept = []\n" * bool(kept) + "def %(function):\n    @functools.wraps(function)\n"
    return Decorator("@%", f"{head}    def wrapper(x, *rest):\n{body}    return wrapper", kept)


DECORATORS = (
    Decorator("@torch.no_grad()"),
    Decorator("@torch.enable_grad()"),
    Decorator("@torch.autocast('cpu', dtype=torch.bfloat16)"),
    Decorator("@%()", _FROZEN),
    Decorator("@%", "def %(function):\n    return function"),
    Decorator("@functools.lru_cache(maxsize=None)"),
    _wrapping("return function(x, *rest)"),
    _wrapping("return function(x, *rest) if rest[2] else x"),
    _wrapping("function(x, *rest)", "return x"),
    _wrapping("return function(x, *rest) + x"),
    _wrapping("return function(x, *rest) * function(x, *rest)"),
    _wrapping("return function(x, x, *rest[1:])"),
    _wrapping("return function(x.double(), *rest).float()"),
    _wrapping("with torch.no_grad():", "    return function(x, *rest)"),
    _wrapping("%_kept.append(x)", "return function(x, *rest)", kept="%_kept[-1]"),
    _wrapping("%_kept.append(function(x, *rest))", "return %_kept[-1]", kept="%_kept[-1]"),
)
