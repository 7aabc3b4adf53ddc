"""Every budget and threshold of the analysis. Running out of one makes an answer less sure, never wrong."""

from typing import NamedTuple


class Steps(NamedTuple):
    """A budget that grows with the code that it is for."""

    base: int
    per_unit: int
    """For each statement, unless the budget says otherwise."""

    def of(self, units: int) -> int:
        return self.base + self.per_unit * units


# Steps

IN_JUDGED_FUNCTION = Steps(10_000, 100)
"""For one reading of a function of the judged file. Past it, the analysis gives up on that function."""
BELOW_JUDGED_FUNCTION = Steps(2_000, 50)
"""For the calls that such a reading follows. Later calls count as code that cannot be seen."""
ALL_CONTEXTS = Steps(6_000, 200)
"""For all readings of a function of the judged file, with their calls. Later calls of it are not followed."""
IN_OTHER_FUNCTION = Steps(1_500, 10)
"""For one reading of a function of another file."""
BELOW_OTHER_FUNCTION = Steps(2_000, 20)
FOR_USERS = Steps(3_000, 1_500)
"""For the code in other files that uses the judged file, by the number of its writes that could be edited."""
FOR_ONE_FACT = 20_000
"""For a global, a set of fields, or a step of the driver."""
MAX_CALL_DEPTH = 24
MAX_ITERATIONS = 10
"""Of a loop whose state keeps changing."""
MAX_OBJECTS = 150
"""That one variable may refer to."""

# Whose code is read

MAX_USERS = 200
"""Functions in other files that are judged for the sake of this one."""
MAX_FILES = 40
"""That may use one name."""
MAX_CALLERS_FOR_CONTEXT = 8
"""In the judged file, which show the types that a function meets."""
MAX_CALLERS_BY_NAME = 60
"""Functions that are looked at to tell whether one of the judged file is ever trained through."""
MAX_USERS_FOR_HAZARDS = 3
"""Files or subclasses in which to look for the error of a write that has to stay."""
LONG_FUNCTION = 70
"""Statements of a function in another file, from which on it is not followed."""
LONG_WITHOUT_TENSORS = 30
"""The same, if it is given no tensor or layer and does not name torch."""
LARGE_OBJECT = 100
"""Statements of a class in another file, above which it counts as a library's."""
LARGE_LAYER = 400
"""The same for an `nn.Module`."""
ROUNDS_OF_CALLS = 3
"""How often an outside caller is taken to call each method of an object with state."""

# How much detail is kept

MAX_SKETCH_DEPTH = 5
"""Levels of containers and fields in a call's context."""
MAX_FIELD_DEPTH = 3
"""Levels of an argument's fields that a summary reports on."""
MAX_UNKNOWN_DEPTH = 6
"""Levels of the fields of an object of unknown type that are told apart."""
MAX_ALTERNATIVES = 8
"""Objects that a value may be, and whose fields are still told apart."""
FEW_ALTERNATIVES = 2
"""Callees whose saves still count as made on every path."""
MANY_CLASSES = 10
"""Callees from which on layers are summed up instead of followed."""
MAX_LAYERS_IN_ORDER = 16
"""That a loop visits one by one."""
LONG_LITERAL = 32
"""Entries above which a display is a table, in which places do not matter."""
CROWD = 12
"""Tensors in one value above which those that nothing tells apart are merged."""
FIRST_SWEEP = 24
"""Objects in a state above which those out of reach are dropped."""
