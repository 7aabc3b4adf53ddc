"""Judges every write of one file.

The interpreter records in the ledger who sees a write inside the code that it runs. A function may also write to what
its caller gave it, so its callers have to be run too, and theirs in turn. A function that is run for any caller is a
*root*, and it is *open* if its effects can be seen from outside. Whatever no followed caller accounts for is settled
at the end, as if the caller kept everything.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from functools import partial

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import Shape, Sketch
from deinplace.analysis.driver.attempts import Attempts
from deinplace.analysis.driver.call_modes import mark_by_callers, sites_in
from deinplace.analysis.driver.effects import OutwardEffects
from deinplace.analysis.driver.outsiders import Outsiders, handed_out
from deinplace.analysis.driver.purposes import Purposes
from deinplace.analysis.driver.starts import Starts
from deinplace.analysis.driver.strangers import Strangers
from deinplace.analysis.driver.triage import Triage
from deinplace.analysis.driver.users import Root, Users
from deinplace.analysis.interpreter.entry import INTERPRETATION
from deinplace.analysis.machine.budget import TooComplex
from deinplace.analysis.machine.ledger import Ledger
from deinplace.analysis.machine.memo import Entry, Escaped
from deinplace.analysis.machine.program import Program
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.symbols.definitions import Function, Module
from deinplace.symbols.index import Index
from deinplace.syntax.trees import SCOPES, statements, touches


def judge(index: Index, shared: dict[Hashable, Entry], module: Module, writing_lines: Iterable[int]) -> Ledger:
    """Returns what is known of a file's writes. A run has shown the `writing_lines` to write to a tensor."""
    program, outer = Program(index, shared, module, INTERPRETATION), index.concordance.note
    with index.concordance.noting(program.memo.note):  # a shared result then carries what it rests on
        ledger = Judge(program, Triage(module, writing_lines)).run()
    for note in program.memo.notes:
        outer(note)
    return ledger


# CPython maps and unmaps 16 KB of its frame stack each time that calls cross a chunk's end, which takes a tenth of the
# time of so recursive an analysis. A frame that asks for more gets a chunk with room for all the calls below it.
judge.__code__ = judge.__code__.replace(co_stacksize=1 << 15)


class Judge:
    def __init__(self, program: Program, triage: Triage) -> None:
        self._program, self._triage, self._tree = program, triage, program.target.code.tree
        self._users = users = Users(program)
        self._strangers = Strangers(program, users)
        self._purposes = Purposes(program, self._strangers)
        self._outsiders = Outsiders(program, users, self._strangers, self._is_worth_a_search)
        self._starts = Starts(program, triage, users, self._outsiders)
        self._effects = OutwardEffects(program, triage, users, self._outsiders, self._strangers)
        self._attempts = Attempts(program, triage, self._effects)

    def run(self) -> Ledger:
        self._run_writers_and_their_users()
        while self._add_overlooked_writes():
            self._run_writers_and_their_users()
        self._let_outsiders_use_results()
        self._settle_open_roots()
        self._settle_escaped_closures()
        self._attempts.run(self._account_for_strangers, self._tree)
        self._doubt_unread_code()
        mark_by_callers(self._program)
        self._attempts.run(self._purposes.mark, self._tree)
        return self._program.ledger

    def _is_worth_a_search(self, function: Function) -> bool:
        """Whether to run other code only to find the error of a write that has to stay."""
        return touches(function.node, sorted(self._triage.lines)) or self._purposes.may_train(function)

    def _run_writers_and_their_users(self) -> None:
        """Runs the code that may write, and then the work list, which grows by the users of each open root."""
        for node in statements(self._tree.body):
            if isinstance(node, SCOPES) and self._triage.may_write(node):
                self._attempts.run(partial(self._starts.add, node), node)
            elif isinstance(node, ast.stmt) and not hasattr(node, "body") and self._triage.may_write(node):
                self._users.add([self._program.target])
        queue = self._users.queue
        while queue:
            item = queue.popleft()
            is_foreign = self._users.is_foreign(item)
            if is_foreign and not self._users.has_steps_left:
                self._users.leave_unread(item)
            elif isinstance(item, Module):
                self._attempts.run(partial(self._effects.run_script, item), item.code.tree)
            else:
                self._attempts.run(partial(self._effects.run_root, item), item.function.node)
            self._users.spent += self._program.budget.spent if is_foreign else 0
            if not queue:
                self._attempts.run(self._users.resume, self._tree)

    def _add_overlooked_writes(self) -> bool:
        """Adds the writes that triage missed and some caller showed to be on a tensor. Says whether there were any.

        Such a write is safe only if it is so for all callers.
        """
        facts, triage = self._program.ledger.facts, self._triage
        met = {node for node, site in facts.items() if site.on_tensor and not site.obstacles}
        non_flags = {node for node in met if not facts[node].is_flag}  # a flag is followed to each of its calls
        lines = {line for node in met if not triage.covers(line := getattr(node, "lineno", 0))}
        triage.lines |= lines
        found = bool(lines)
        while writers := self._program.summaries.writing_arguments:
            function, summary = writers.pop()
            if function.outer is None and not non_flags.isdisjoint(self._effects.unexamined_writes(function, summary)):
                root = Root(function, function.owner)
                self._attempts.run(partial(self._effects.follow_if_open, root, summary), function.node)
                found = True
        return found

    def _let_outsiders_use_results(self) -> None:
        """Calls whatever the entry points return, as anyone may. That can make further functions entry points."""
        remaining = self._effects.open
        while entries := [each for each in remaining if self._has_unseen_callers(each.root)]:
            remaining = [each for each in remaining if not any(each is entry for entry in entries)]
            for root, summary in entries:
                self._attempts.run(partial(self._outsiders.take_results, root, summary), root.function.node)

    def _has_unseen_callers(self, root: Root) -> bool:
        self._program.budget.restart()
        try:
            is_entry = self._users.cut_short or self._outsiders.is_entry(root)
            return is_entry or self._strangers.unresolved_call(*root) is not None
        except TooComplex:
            return True

    def _settle_open_roots(self) -> None:
        """Blocks the rewrite of each write to an argument or to state, unless all who could see it were followed."""
        for root, summary in self._effects.open:
            callers_seen = root in self._effects.followed and not self._users.cut_short
            settle = partial(self._outsiders.settle, root, summary, callers_seen=callers_seen)
            self._attempts.run(settle, root.function.node)

    def _settle_escaped_closures(self) -> None:
        """Treats as an entry point each nested function that writes, and went to code that cannot be seen."""
        escaped = (note.item for note in list(self._program.memo.notes) if isinstance(note, Escaped))
        for item in escaped:
            if isinstance(item, Function) and self._triage.is_writing_closure(item):
                self._attempts.run(partial(self._outsiders.call_closure, item), item.node)

    def _account_for_strangers(self) -> None:
        """Allows for subclasses that were not followed, and for functions that take any model apart."""
        program = self._program
        self._strangers.doubt_extended_classes()
        self._strangers.doubt_extracted_tensors()
        instances = (program.classes.any_instance(cls) for cls in self._starts.flag_holders)
        models = {Sketch(shapes=frozenset({Shape(instance)})) for instance in instances}
        for root, summary in self._effects.open:
            models.update(filter(sketches.judged_flags, handed_out(program, root.function, summary)))
        if models:
            self._outsiders.dissect(models)
        for cls in self._starts.flag_holders:
            self._strangers.doubt_parts_taken(cls)

    def _doubt_unread_code(self) -> None:
        for function in self._program.summaries.abandoned:
            if function.module is self._program.target:
                self._attempts.give_up(function.node)
        for site in sites_in(self._program, self._program.summaries.declined):
            if not (facts := self._program.ledger.facts[site]).is_flag:  # those callers may mix dtypes
                facts.doubts.add(Doubt(ReasonKind.TOO_MANY_USERS(), DoubtKind.FORM))
        for facts in self._effects.writes_seen_outside() if self._users.cut_short else ():
            facts.doubts.add(Doubt(ReasonKind.TOO_MANY_USERS(), DoubtKind.HOLDER))
