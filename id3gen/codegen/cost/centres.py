"""Upper bounds on the flash and time that centres add to `predict`, at -Os.

They stand in where there is no compiler. Each price is above what gcc and zig were seen to need.
"""

from id3gen.codegen.packed.centres import CentreTables
from id3gen.model.model import Model

# By family: bytes of code in any model, for each type of reading, and for each categorical input.
CODE = {"avr": (800, 170, 30), "arm": (420, 110, 24), "riscv": (550, 130, 30)}
# Cycles on AVR, and else instructions: in any model, for a level, for each bit by which a reading
# is shifted, and for each gap.
TIME = {"avr": (500, 160, 16, 75), "arm": (150, 68, 8, 20), "riscv": (150, 68, 8, 20)}
CLASS_STEPS = 4  # Finding the two best classes takes as long as so many gaps for each.


def flash_bound(model: Model, family: str) -> int:
    if not (tables := CentreTables.of(model)):
        return 0
    fixed, per_type, per_category = CODE[family]
    runs = len(tables.runs) if tables.rows else 0
    return tables.size + fixed + per_type * runs + per_category * len(tables.categories)


def cycle_bound(model: Model, family: str) -> int:
    if not (tables := CentreTables.of(model)):
        return 0
    fixed, per_level, per_shift, per_gap = TIME[family]
    inputs, classes = len(tables.centres.inputs), model.schema.outputs
    tried = len(model.roots) if model.link == "nearest" else len(tables.centres) // classes
    shifts = sum(
        tables.top_bit + 1 if model.schema.features[row.feature].is_float else abs(row.exponent)
        for row in tables.rows
    )
    gaps = tried * (inputs + CLASS_STEPS) + CLASS_STEPS * classes
    return fixed + per_level * inputs + per_shift * shifts + per_gap * gaps
