"""Translates Ghidra's p-code operations to Python statements.

A statement works on ints and on `Bits` alike. Its variables are the smallest registers and p-code's
temporaries. interpreter.py supplies the functions that it calls.
"""

from functools import cache
from typing import Any, Literal, NamedTuple

import pypcode

from id3gen.device.wcet.processors import Unprovable

Cell = tuple[str, int, int]  # a variable, with its offset and size in its address space
Kind = Literal["compute", "compare", "load", "store", "check", "jump"]
CONDITION = "condition"

# `mask` is that of the result, and `sign` and `width` are those of the first operand.
_FORMULAS = {
    "COPY": "{a}",
    "INT_ZEXT": "{a}",
    "INT_SEXT": "(({a} ^ {sign}) - {sign}) & {mask}",
    "SUBPIECE": "({a} >> 8 * {b}) & {mask}",
    "INT_ADD": "({a} + {b}) & {mask}",
    "INT_SUB": "({a} - {b}) & {mask}",
    "INT_MULT": "({a} * {b}) & {mask}",
    "INT_2COMP": "(0 - {a}) & {mask}",
    "INT_NEGATE": "{a} ^ {mask}",
    "BOOL_NEGATE": "{a} ^ 1",
    **dict.fromkeys(("INT_AND", "BOOL_AND"), "{a} & {b}"),
    **dict.fromkeys(("INT_OR", "BOOL_OR"), "{a} | {b}"),
    **dict.fromkeys(("INT_XOR", "BOOL_XOR"), "{a} ^ {b}"),
    "INT_LEFT": "({a} << capped({b})) & {mask}",
    "INT_RIGHT": "({a} >> {b}) & {mask}",
    "INT_SRIGHT": "((({a} ^ {sign}) - {sign}) >> {b}) & {mask}",
    "INT_EQUAL": "({a} ^ {b}) < 1",
    "INT_NOTEQUAL": "0 < ({a} ^ {b})",
    "INT_LESS": "{a} < {b}",
    "INT_LESSEQUAL": "({b} < {a}) ^ 1",
    "INT_SLESS": "({a} ^ {sign}) < ({b} ^ {sign})",
    "INT_SLESSEQUAL": "(({b} ^ {sign}) < ({a} ^ {sign})) ^ 1",
    "LZCOUNT": "Bits(0, 2 * {width} - 1) if type({a}) is Bits else {width} - ({a}).bit_length()",
    "INT_CARRY": "({a} + {b}) >> {width}",
    "INT_SCARRY": "((({a} ^ {b} ^ {sign}) & ({a} ^ ({a} + {b}))) >> {width} - 1) & 1",
    "INT_SBORROW": "((({a} ^ {b}) & ({a} ^ ({a} - {b}))) >> {width} - 1) & 1",
}
_UNKNOWN = "Bits(0, {mask})"  # the result of any other operation, such as a division
_COMPARISON_SUFFIXES = ("EQUAL", "LESS", "CARRY", "BORROW")  # of opcode names
_IGNORED_USER_OPS = ("setISAMode",)  # no effect on values or time


class Statement(NamedTuple):
    """One statement. A variable on the stack is named by the code that loads it."""

    code: str
    target: str | None
    reads: frozenset[str]
    kind: Kind = "compute"
    address: frozenset[str] = frozenset()  # the variables in a load's or store's address
    fork_bits: int = 0  # The state forks on a result that has at most so many unknown bits.


def size_of(variable: str) -> int:
    return int(variable.rpartition("_")[2])


def is_flag(variable: str) -> bool:
    return variable.startswith("register") and size_of(variable) == 1


def register_cells(language: str, node: Any) -> list[Cell]:
    """The registers that a varnode overlaps, if any."""
    known, space = _smallest_registers(language), node.space.name
    cells = (known.get((space, node.offset + byte)) for byte in range(node.size))
    return list(dict.fromkeys(filter(None, cells)))


@cache
def _smallest_registers(language: str) -> dict[tuple[str, int], Cell]:
    """For each byte of a register, the smallest that holds it. Names sort by significance."""
    cells: dict[tuple[str, int], Cell] = {}
    context = pypcode.Context(language)  # A varnode does not keep its context alive.
    for node in sorted(context.registers.values(), key=lambda node: -node.size):
        cell = f"{node.space.name}{node.offset:04x}_{node.size}", node.offset, node.size
        cells |= {(node.space.name, node.offset + byte): cell for byte in range(node.size)}
    return cells


class StatementWriter:
    """Turns the p-code of one instruction into statements."""

    def __init__(self, language: str, frame: Any, ops: list[Any]) -> None:
        self.statements: list[Statement] = []
        self._language, self._frame = language, frame
        self._reads: set[str] = set()
        written = [op.output for op in ops if op.output and op.output.space.name == "unique"]
        self._temporaries = sorted({(node.size, node.offset) for node in written}, reverse=True)
        # Varnode -> (1, c) if it is the frame pointer plus c, or (0, c) if it is the constant c.
        self._frame_offsets: dict[object, Any] = {_identity(frame): (1, 0)}

    def operation(self, op: Any, address: int) -> None:
        name, inputs = op.opcode.name, op.inputs
        if name == "LOAD":
            space = inputs[0].getSpaceFromConst().name
            self.write(op.output, self._load(space, inputs[1], op.output.size))
        elif name == "STORE":
            self._store(
                self.read(inputs[1]), inputs[2], self._stack_slot(inputs[1], inputs[2].size)
            )
        elif op.output:
            self._compute(name, op.output, inputs)
        elif name != "IMARK" and inputs[0].getUserDefinedOpName() not in _IGNORED_USER_OPS:
            raise Unprovable(f"the effect of the instruction at {address:#x} is not known")

    def emit(self, target: str | None, code: str, kind: Kind = "compute", **more: Any) -> None:
        line = code if kind in ("store", "check") else f"{target} = {code}"
        self.statements.append(Statement(line, target, frozenset(self._reads), kind, **more))
        self._reads = set()

    def read(self, node: Any) -> str:
        if node.space.name == "const":
            return str(node.offset % 256**node.size)
        if not (cells := self._cells(node)):
            return f"load(memory, {node.offset}, {node.size})"
        self._reads |= {name for name, _, _ in cells}
        code = " | ".join(_shifted(name, offset - node.offset) for name, offset, _ in cells)
        if sum(size for _, _, size in cells) > node.size:
            code = f"({code}) & {256**node.size - 1}"
        return code if code.isidentifier() else f"({code})"

    def write(self, node: Any, code: str, kind: Kind = "compute") -> None:
        cells = self._cells(node)
        if [cell[1:] for cell in cells] == [(node.offset, node.size)]:
            self.emit(cells[0][0], code, kind)
            return
        self.emit("whole_0", code)
        if not cells:
            self._reads = {"whole_0"}
            self.emit(None, f"memory = store(memory, {node.offset}, {node.size}, whole_0)", "store")
        for name, offset, size in cells:
            part = f"{_shifted('whole_0', node.offset - offset)} & {256**size - 1}"
            kept = (256**size - 1) & ~((256**node.size - 1) << 8 * node.offset >> 8 * offset)
            self._reads = {"whole_0", name} if kept else {"whole_0"}
            self.emit(name, f"{part} | {name} & {kept}" if kept else part)

    def _compute(self, name: str, output: Any, inputs: list[Any]) -> None:
        width, mask = 8 * inputs[0].size, 256**output.size - 1
        if name == "INT_SRIGHT" and self._frame_offset(inputs[1]) == (0, width - 1):
            # A sign mask has one unknown bit, not many, so a state can fork on it.
            self.emit("sign_0", f"{self.read(inputs[0])} >> {width - 1}")
            self._reads = {"sign_0"}
            self.write(output, f"(0 - sign_0) & {mask}")
            return
        formula = _FORMULAS.get(name, _UNKNOWN)
        operands = dict(zip("ab", map(self.read, inputs), strict=False))
        code = formula.format(**operands, mask=mask, sign=2**width // 2, width=width)
        self.write(output, code, "compare" if name.endswith(_COMPARISON_SUFFIXES) else "compute")
        terms = [self._frame_offset(node) for node in inputs]
        self._frame_offsets.pop(_identity(output), None)
        if name in ("COPY", "INT_ZEXT", "INT_ADD") and output.space.name == "unique" and all(terms):
            self._frame_offsets[_identity(output)] = tuple(map(sum, zip(*terms, strict=True)))

    def _load(self, space: str, pointer: Any, size: int) -> str:
        where, slot = self.read(pointer), self._stack_slot(pointer, size)
        address = frozenset(self._reads)
        self._reads |= {slot} if slot else set()
        # An AVR has its flash in a space of its own.
        function = "load_flash(" if space.startswith("code") else "load(memory, "
        self.emit("loaded_0", f"{function}{where}, {size})", "load", address=address)
        self._reads = {"loaded_0"}
        return "loaded_0"

    def _store(self, where: str, node: Any, slot: str | None) -> None:
        address = frozenset(self._reads)
        code = f"memory = store(memory, {where}, {node.size}, {self.read(node)})"
        self.emit(slot, code, "store", address=address)

    def _stack_slot(self, pointer: Any, size: int) -> str | None:
        frames, offset = self._frame_offset(pointer) or (0, 0)
        if frames != 1:
            return None
        cells, start = self._cells(self._frame), self._frame.offset
        frame = " | ".join(_shifted(name, location - start) for name, location, _ in cells)
        return f"load(memory, ({frame}) + {offset:#06x}, {size})"

    def _frame_offset(self, node: Any) -> Any:
        return (
            (0, node.offset)
            if node.space.name == "const"
            else self._frame_offsets.get(_identity(node))
        )

    def _cells(self, node: Any) -> list[Cell]:
        if node.space.name != "unique":
            return register_cells(self._language, node)
        for size, offset in self._temporaries:
            if offset <= node.offset and node.offset + node.size <= offset + size:
                return [(f"unique{offset:x}_{size}", offset, size)]
        raise Unprovable("an instruction reads what it has not written")


def _identity(node: Any) -> tuple[str, int, int]:
    return node.space.name, node.offset, node.size


def _shifted(name: str, byte_count: int) -> str:
    """Code that shifts left by whole bytes, or right if the count is negative."""
    return (
        f"({name} {'<<' if byte_count > 0 else '>>'} {8 * abs(byte_count)})" if byte_count else name
    )
