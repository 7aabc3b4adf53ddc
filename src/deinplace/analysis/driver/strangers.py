"""Code of the project that may use the judged file without importing it, or in a way that cannot be followed."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import SEQUENTIAL, External, Flag, Layer, Sketch
from deinplace.analysis.driver.users import Users
from deinplace.analysis.interpreter.statements import top_level_frame
from deinplace.analysis.machine.program import Program
from deinplace.records.places import Location
from deinplace.records.reasons import UNPARSED, Doubt, ReasonKind
from deinplace.symbols.concordance import FOUND, File
from deinplace.symbols.definitions import Class, Function, Module
from deinplace.symbols.dissection import Regrouping, regroupings, takers_apart
from deinplace.symbols.extractors import extractor_around
from deinplace.syntax.spelling import last_name, prefix_of
from deinplace.syntax.trees import statements, walk
from deinplace.syntax.words import Use
from deinplace.torchfacts import operators

_NAMESPACES = ("globals", "vars", "locals", "eval", "exec", "__dict__", "getmembers", "methodcaller", "attrgetter")
_LOADERS = ("import_module", "__import__", "modules", "module_from_spec", "run_path", "run_module", "locate")
_REFLECTION = [r"eval(?<![.\w]eval)\s*\(" if word == "eval" else word for word in _NAMESPACES]
_COMPUTED_GETATTR = r"""getattr(?!\(\s*[\w.]+\s*,\s*["']\w*["']\s*[,)])"""
# A class that is indented, or whose base is computed.
_MAY_HIDE_A_SUBCLASS = r"class(?<=[ \t]class)\s+\w+\s*\(", r"class\s+\w+\s*\([^():]*\(", "import_module", "__import__"


class Strangers:
    def __init__(self, program: Program, users: Users) -> None:
        self.program, self.users, self.surroundings = program, users, program.surroundings

    def is_exported(self, function: Function, cls: Class | None) -> bool:
        """Whether its package offers it to code outside the project."""
        is_public = function.name == "__call__" or not function.name.startswith("_")
        owner = cls or function
        module, index = owner.module, self.program.index
        if cls and not is_public:
            return False
        if owner.name in module.exports or (module.path.name == "__init__.py" and is_public):
            return True
        for folder in module.path.parents:
            path = folder / "__init__.py"
            package = index.concordance.module(path, self.program.target) if index.project.is_file(path) else None
            if package is None:
                return False
            is_bound = any(origin.rpartition(".")[2] == owner.name for origin in package.names.imports.values())
            is_starred = package.star_imports and not (module.exports or owner.name.startswith("_"))
            if (is_bound or is_starred) and index.graph.may_take(path, owner.name, module.path):
                return True
        return False

    def unresolved_call(self, function: Function, cls: Class | None) -> Location | None:
        """Returns the place of some code that may call a function and was not followed, if there is any."""
        if function.outer or isinstance(function.node, ast.Lambda):
            return None
        home = function.module
        if not function.is_special:
            for module, use in self.surroundings.uses(home, function.name):
                if self.may_mean(function, module, use) and not (use.is_called and self._was_followed(module, use)):
                    return Location(module.path, use.node.lineno)
            if found := self._computed_lookup(function, cls):
                return found
        unread = self.surroundings.unparsable(home, cls.name if cls and function.is_special else function.name)
        return Location(unread, UNPARSED) if unread else None

    def unresolved_read(self, cls: Class, field: str) -> Location | None:
        """Returns the place of some code that may take a field of an instance and was not followed."""
        for module, use in self.surroundings.uses(cls.module, field):
            node = use.node
            if not (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)) or _is_self(use):
                continue
            if not (module.names.dotted(node) or self._was_followed(module, use)):
                return Location(module.path, node.lineno)
        unread = self.surroundings.unparsable(cls.module, field)
        return Location(unread, UNPARSED) if unread else None

    def doubt_parts_taken(self, cls: Class) -> None:
        """Doubts the flags in each field whose layers may be called one by one, by code that was not followed."""
        fields = self.program.fields(self.program.classes.any_instance(cls))
        self._doubt_regrouped(cls, [sketch for sketch in fields.values() if sketches.holds_code(sketch)])
        for field, sketch in fields.items():
            flags = sketches.judged_flags(sketch) if isinstance(field, str) else []
            is_one_layer = any(isinstance(shape.kind, Layer) for shape in sketch.shapes)
            uses = takers_apart(self.surroundings, cls.module, str(field), is_one_layer=is_one_layer)
            for module, use in uses if flags else ():
                if not self._was_followed(module, use):
                    self._doubt_flags(cls, flags, Location(module.path, use.node.lineno))

    def _doubt_regrouped(self, cls: Class, children: list[Sketch]) -> None:
        """Doubts the flags of a model's own children, which may come first, or after a result that is kept."""
        kinds = [shape.kind for sketch in children for shape in sketch.shapes]
        flags = [flag for kind in kinds if isinstance(kind, Layer) for flag in kind.flags]
        sequences = (sketch for sketch in children if any(shape.kind == SEQUENTIAL for shape in sketch.shapes))
        nested = [flag for sketch in sequences for flag in sketches.judged_flags(sketch)]
        for module, each in regroupings(self.surroundings, cls.module) if flags or nested else ():
            is_harmless = each.keeps_head and _gives_new_tensor(children[0])
            if not (is_harmless or self._has_known_model(module, each)):
                self._doubt_flags(cls, flags + nested * each.calls_each, Location(module.path, each.use.node.lineno))

    def _has_known_model(self, module: Module, regrouping: Regrouping) -> bool:
        """Whether the model is a library's, or one whose builder is named and so was followed."""

        def is_known(call: ast.Call) -> bool:
            callee = top_level_frame(self.program, module).quietly(call.func)
            is_given_none = all(isinstance(each, ast.Constant) for each in call.args)  # unlike `deepcopy(model)`
            is_container = (module.names.dotted(call.func) or "").startswith("torch.nn.")
            kinds = (External, Class) if is_given_none or is_container else Class
            return bool(callee.atoms) and not callee.objects and all(isinstance(item, kinds) for item in callee.atoms)

        return bool(regrouping.builders) and all(map(is_known, regrouping.builders))

    def _doubt_flags(self, cls: Class, flags: Iterable[Flag], place: Location) -> None:
        for node in filter(None, (flag.node for flag in flags)):
            self.program.ledger.facts[node].doubts.add(Doubt(ReasonKind.STRANGER_MAY_TAKE_APART(cls.name, at=place)))

    def doubt_extracted_tensors(self) -> None:
        """Doubts every write, if the project has a library hand it the tensors from inside a model."""
        if place := self.surroundings.remembered(self.program.target, extractor_around):
            for facts in self.program.ledger.facts.values():
                facts.doubts.add(Doubt(ReasonKind.STRANGER_MAY_EXTRACT(at=place)))

    def doubt_extended_classes(self) -> None:
        """Doubts the edits and copies in each class that may have a subclass which was not followed."""
        ledger = self.program.ledger
        saves = (save for facts in ledger.facts.values() for save in facts.hazards | facts.suspects)
        copies = defaultdict(set)
        for node in filter(None, (save.copyable for save in saves)):
            copies[node.lineno].add(node)
        for cls in self.program.target.known_classes():
            inside = ((site, ledger.facts[site]) for site in ledger.facts.within(cls.node))
            sites = [site for site, facts in inside if facts.on_tensor and not facts.obstacles]
            lines = range(cls.node.lineno, (cls.node.end_lineno or 0) + 1)
            copied = [node for line in lines for node in copies.get(line, ())]
            if (sites or copied) and (doubt := self._subclass_doubt(cls)):
                for site in sites:
                    ledger.facts[site].doubts.add(doubt)
                ledger.copy_doubts.update(dict.fromkeys(copied, doubt))

    def _subclass_doubt(self, cls: Class) -> Doubt | None:
        if cls in self.users.large_families:
            return Doubt(ReasonKind.TOO_MANY_SUBCLASSES(cls.name))
        place = self._unfollowed_subclass(cls)
        return Doubt(ReasonKind.STRANGER_MAY_EXTEND(cls.name, at=place)) if place else None

    def _unfollowed_subclass(self, cls: Class) -> Location | None:
        """Returns the place of a class that may extend this one, and replace or use one of its parts."""
        methods = [method for base in self.program.classes.ancestry(cls) for method in base.methods.values()]
        called = {name for method in methods for name in _taken_from_self(method.node)}
        for module, node in self._hidden_classes:
            if any(self._may_be(module, base, cls) for base in node.bases):
                own = Class(module, node, None)
                sets = {name for method in own.methods.values() for name in method.scope.attributes_set}
                uses = {name for method in own.methods.values() for name in _taken_from_self(method.node)}
                fields = self.program.fields(self.program.classes.any_instance(cls))
                mixed_in = {name for base in node.bases for name in self._members_beside(module, base, cls)}
                if called & {*own.bindings, *sets, *mixed_in} or fields.keys() & uses:
                    return Location(module.path, node.lineno)
        unread = self.surroundings.unparsable(cls.module, cls.name)
        is_base = unread and re.search(
            rf"class\s+\w+\s*\([^:]*\b{cls.name}\b", self.program.index.project.text(unread) or ""
        )
        return Location(unread, UNPARSED) if unread and is_base else None

    def _members_beside(self, module: Module, base: ast.expr, cls: Class) -> set[str]:
        """Returns the names that a base defines, other than those that it has from a class's own line."""
        ancestry, atoms = self.program.classes.ancestry, top_level_frame(self.program, module).quietly(base).atoms
        others = {each for item in atoms if isinstance(item, Class) for each in ancestry(item)} - {*ancestry(cls)}
        return {name for each in others for name in each.bindings}

    @cached_property
    def _hidden_classes(self) -> list[tuple[Module, ast.ClassDef]]:
        """The classes that are not found as anyone's subclasses: those in functions, and those of unknown bases."""
        found = []
        for module in self.surroundings.having(self.program.target, _may_hide_a_subclass):
            for node, is_top_level in module.remembered(_class_statements):
                if not is_top_level or any(self._is_unknown(module, base) for base in node.bases):
                    found.append((module, node))
        return found

    def _is_unknown(self, module: Module, base: ast.expr) -> bool:
        base = base.value if isinstance(base, ast.Subscript) else base
        if last_name(base) == "namedtuple":
            return False
        if module.is_undefined(base):  # it can only mean the file's class of that name
            return last_name(base) in self.program.target.bindings
        return bool(top_level_frame(self.program, module).quietly(base).objects or isinstance(base, ast.Call))

    def _may_be(self, module: Module, base: ast.expr, cls: Class) -> bool:
        if self._is_unknown(module, base):
            return True
        classes = (
            item for item in top_level_frame(self.program, module).quietly(base).atoms if isinstance(item, Class)
        )
        return any(cls in self.program.classes.ancestry(item) for item in classes)

    def may_mean(self, function: Function, module: Module, use: Use) -> bool:
        """Whether a use of a function's name may stand for that function."""
        match node := use.node:
            case ast.Constant(str(text)):
                return not any(map(str.isspace, text))
            case ast.Name(ctx=ast.Load()) if function.owner:
                return use.definitions[-1:] == [function.owner.node]
            case ast.Name(ctx=ast.Load()):
                if self.program.index.graph.may_take(module.path, function.name, function.module.path):
                    return True
                is_in_scope = module is function.module or function.name in module.names.imports or module.star_imports
                return bool(is_in_scope) and self._names(module, node, function)
            case ast.Attribute(ctx=ast.Load()) if _is_self(use):
                return bool(function.owner) and self._is_in_family(function, module, use)
            case ast.Attribute(ctx=ast.Load()):
                return not module.names.dotted(node) or self._names(module, node, function)
        return False

    def _names(self, module: Module, node: ast.expr, function: Function) -> bool:
        """Whether a global name, or a dotted one, may stand for the function."""
        value = top_level_frame(self.program, module).quietly(node)
        return function in value.atoms or bool(value.objects and not any(isinstance(a, External) for a in value.atoms))

    def _is_in_family(self, function: Function, module: Module, use: Use) -> bool:
        """Whether `self`, where it is used, may be an instance of the method's class."""
        classes = [node for node in use.definitions if isinstance(node, ast.ClassDef)]
        if not (classes and function.owner):
            return True
        if classes[-1] is use.definitions[0] and function.owner in self.program.classes.ancestry(
            module.cls(classes[-1])
        ):
            return True
        return any(self._may_be(module, base, function.owner) for base in classes[-1].bases)

    def _was_followed(self, module: Module, use: Use) -> bool:
        around = [node for node in use.definitions if not isinstance(node, ast.ClassDef)]
        return self.program.sightings.resolved.get(use.node, False) and self.users.has_judged(
            around[0] if around else module
        )

    def _computed_lookup(self, function: Function, cls: Class | None) -> Location | None:
        for module in self.surroundings.having(function.module, _looks_up_names):
            for use, owner, name in _lookups(module):
                if function.name.startswith(prefix_of(name)) and self._may_hold(function, module, use, owner):
                    return Location(module.path, use.node.lineno)
        return None

    def _may_hold(self, function: Function, module: Module, use: Use, owner: ast.expr | None) -> bool:
        """Whether the namespace of a computed lookup may be the function's."""
        is_self = getattr(owner, "id", "") in ("self", "cls")
        if function.owner:
            if is_self:
                return self._is_in_family(function, module, use)
            return owner is not None and not module.names.dotted(owner) and _is_called_later(use)
        if owner is None:
            return module is function.module or (
                self._names(module, ast.copy_location(ast.Name(function.name, ast.Load()), use.node), function)
                and bool(function.name in module.names.imports or module.star_imports)
            )
        if module.names.dotted(owner):
            atoms = top_level_frame(self.program, module).quietly(owner).atoms
            return any(self.program.globals.may_offer(item, function) for item in atoms)
        return not is_self and any(_is_loader(module, word) for word in _LOADERS)


def _may_hide_a_subclass(file: File) -> list[str]:
    module = file.parse() if file.matches(*_MAY_HIDE_A_SUBCLASS) else None
    if module is None:
        return []
    bases = ((base, is_top) for node, is_top in _class_statements(module) for base in node.bases)
    return [FOUND] if any(_may_be_hidden(module, base, is_top) for base, is_top in bases) else []


def _may_be_hidden(module: Module, base: ast.expr, is_top_level: bool) -> bool:
    """Whether a base is other than torch's own class or, at the top level, than a class that a statement names."""
    base = base.value if isinstance(base, ast.Subscript) else base
    if (module.names.dotted(base) or "").startswith("torch."):
        return False
    givers = module.bindings.get(base.id, ()) if isinstance(base, ast.Name) else ()
    is_named = bool(givers) and all(isinstance(node, ast.ClassDef | ast.ImportFrom) for node in givers)
    return not (is_top_level and is_named and "import_module" not in module.code.text)


def _looks_up_names(file: File) -> list[str]:
    return [FOUND] if file.matches(_COMPUTED_GETATTR, *_REFLECTION) else []


def _class_statements(module: Module) -> list[tuple[ast.ClassDef, bool]]:
    """Returns each class of a file, with whether it stands at the top level."""
    top_level = set(statements(module.code.tree.body))
    nodes = statements(module.code.tree.body, nested=True)
    return [(node, node in top_level) for node in nodes if isinstance(node, ast.ClassDef)]


def _gives_new_tensor(layer: Sketch) -> bool:
    rows = (operators.layer(shape.kind.name or "") if isinstance(shape.kind, Layer) else None for shape in layer.shapes)
    return bool(layer.shapes) and all(
        row and row.returns == "fresh" and "inplace" not in row.parameters for row in rows
    )


def _is_self(use: Use) -> bool:
    owner = use.node.value if isinstance(use.node, ast.Attribute) else None
    return getattr(getattr(owner, "func", owner), "id", "") in ("self", "cls", "super")


def _is_loader(module: Module, word: str) -> bool:
    nodes = (use.node for use in module.uses(word))
    return any(
        word != "modules" or module.names.dotted(node) == "sys.modules" for node in nodes if isinstance(node, ast.expr)
    )


def _taken_from_self(root: ast.AST) -> set[str]:
    taken = (node for node in walk(root) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load))
    return {node.attr for node in taken if getattr(node.value, "id", "") == "self"}


def _lookups(module: Module) -> Iterator[tuple[Use, ast.expr | None, ast.expr | None]]:
    """Yields each lookup of a computed name, with what it looks in (None for its own file) and the name."""
    for use in module.uses("getattr"):
        if use.call and len(use.call.args) > 1 and not isinstance(use.call.args[1], ast.Constant):
            yield use, use.call.args[0], use.call.args[1]
    for word in _NAMESPACES:
        for use in module.uses(word):
            if word == "__dict__" and isinstance(use.node, ast.Attribute) and not _is_self(use):
                yield use, use.node.value, getattr(use.around[0], "slice", None)
            elif use.call and not (word in ("eval", "exec") and isinstance(use.node, ast.Attribute)):
                takes_object = word in ("vars", "getmembers") and use.call.args
                is_for_any = word in ("methodcaller", "attrgetter")
                owner = use.call.args[0] if takes_object else use.call if is_for_any else None
                name = (
                    use.call.args[0]
                    if word in ("eval", "exec") and use.call.args
                    else getattr(use.around[1], "slice", None)
                )
                yield use, owner, name


def _is_called_later(use: Use) -> bool:
    """Whether what a lookup finds is called, at once or through a variable."""
    lookup, parent = use.around[:2]
    if getattr(parent, "func", None) is lookup or last_name(use.node) != "getattr":
        return last_name(use.node) not in ("vars", "__dict__")
    statement = next(node for node in use.around if isinstance(node, ast.stmt))
    names = {last_name(part) for target in getattr(statement, "targets", ()) for part in walk(target)}
    scope = use.definitions[0] if use.definitions else use.around[-1]
    nodes = walk(scope)
    loops = (node for node in nodes if isinstance(node, ast.For) and last_name(node.iter) in names)
    names |= {last_name(loop.target) for loop in loops}
    return any(isinstance(node, ast.Call) and last_name(node) in names - {""} for node in nodes)
