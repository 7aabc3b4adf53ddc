"""The names that Python 3 dropped or moved, and the places where a program uses them on purpose."""

from __future__ import annotations

import ast

BUILTINS = {
    "xrange": "range",
    "raw_input": "input",
    "unicode": "str",
    "basestring": "str",
    "unichr": "chr",
    "long": "int",
    "StandardError": "Exception",
}
IMPORTED_BUILTINS = {"reduce": "functools", "reload": "importlib", "intern": "sys"}
DICT_METHODS = {f"{prefix}{name}": name for prefix in ("iter", "view") for name in ("items", "keys", "values")}
MODULES = {
    "cPickle": "pickle",
    "Queue": "queue",
    "ConfigParser": "configparser",
    "StringIO": "io",
    "cStringIO": "io",
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "commands": "subprocess",
    "thread": "_thread",
    "Tkinter": "tkinter",
    "SocketServer": "socketserver",
    "HTMLParser": "html.parser",
    "httplib": "http.client",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
}
_ABSTRACT = "Iterable Iterator Mapping MutableMapping Sequence MutableSequence Callable Sized Hashable Set"
MOVED = {
    **{f"collections.{name}": f"collections.abc.{name}" for name in _ABSTRACT.split()},
    "itertools.izip": "builtins.zip",
    "itertools.imap": "builtins.map",
    "itertools.ifilter": "builtins.filter",
    "itertools.izip_longest": "itertools.zip_longest",
    "itertools.ifilterfalse": "itertools.filterfalse",
    "sets.Set": "builtins.set",
    "sys.maxint": "sys.maxsize",
    "os.getcwdu": "os.getcwd",
    **{f"string.{name}": f"string.ascii_{name}" for name in ("letters", "lowercase", "uppercase")},
    **{f"urllib.{name}": f"urllib.request.{name}" for name in ("urlopen", "urlretrieve")},
    **{f"urllib.{name}": f"urllib.parse.{name}" for name in ("quote", "unquote", "quote_plus", "urlencode")},
}
_VERSION_WORDS = ("version", "PY2", "PY3", "hasattr")


def is_version_test(node: ast.AST) -> bool:
    """Whether a statement or an expression chooses by the version of Python, so that old names in it are meant."""
    if isinstance(node, ast.Try):
        return any(_catches_absence(handler, node) for handler in node.handlers)
    return isinstance(node, ast.If | ast.IfExp) and any(word in ast.unparse(node.test) for word in _VERSION_WORDS)


def _catches_absence(handler: ast.ExceptHandler, attempt: ast.Try) -> bool:
    if handler.type and any(word in ast.unparse(handler.type) for word in ("Name", "Import", "Module", "Attribute")):
        return True
    return all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in attempt.body)
