"""Machine code as Python statements, by way of Ghidra's p-code.

A statement works on ints and on numbers with unknown bits alike. Its variables are the smallest
registers and the temporaries of p-code. The functions that it calls are in longest_run.py.
"""

import struct
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import pypcode

from id3gen.device.elf import Program
from id3gen.device.processors import AVR_SKIPS, Processor, Unprovable

Place = tuple[int, int]  # the address of an instruction, and an operation within its p-code
Cell = tuple[str, int, int]  # a variable, with its offset and size in its address space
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
    "LZCOUNT": "Bits(0, 2 * {width} - 1)",
    "INT_CARRY": "({a} + {b}) >> {width}",
    "INT_SCARRY": "((({a} ^ {b} ^ {sign}) & ({a} ^ ({a} + {b}))) >> {width} - 1) & 1",
    "INT_SBORROW": "((({a} ^ {b}) & ({a} ^ ({a} - {b}))) >> {width} - 1) & 1",
}
_TESTS = ("EQUAL", "LESS", "CARRY", "BORROW")  # how the names of comparisons end
_UNKNOWN = "Bits(0, {mask})"  # the result of any other operation, such as a division
# Of a register with itself, these owe nothing to its value.
_CANCELLING = ("eor", "eors", "sub", "subs", "sbc", "sbcs")
_HARMLESS = ("setISAMode",)  # of the operations that p-code names but does not define


class Step(NamedTuple):
    """One statement. A variable on the stack is named by the code that loads it."""

    code: str
    target: str | None
    reads: frozenset[str]
    kind: Literal["compute", "test", "load", "store", "return"] = "compute"
    address: frozenset[str] = frozenset()  # the variables that a load or store is aimed by
    forks: bool = False  # whether a run splits in two if one bit of its result is unknown


@dataclass(frozen=True)
class Piece:
    """An instruction, or as much of one as runs before it branches."""

    steps: list[Step]
    time: int
    # Where it goes, by the value of its condition, each with the time that this adds.
    exits: list[tuple[Place, int]]
    returns_to: Place | None = None  # if it is a call
    returns: bool = False


class Lifter:
    def __init__(self, program: Program, processor: Processor) -> None:
        self.program, self.processor = program, processor
        self._context = pypcode.Context(processor.language)
        self._registers = _smallest_registers(processor.language)
        self.jumps: dict[int, list[int]] = {}  # The targets seen so far of each computed jump.
        self.frame = self._context.registers[processor.frame]

    def piece(self, place: Place) -> Piece:
        address, start = place
        mnemonic, operands, after = self._decoded(address)
        ops: Any = self._context.translate(self._code(address), address, max_instructions=1).ops
        writer, cycles = _Writer(self, ops), self.processor.cycles
        if cycles and mnemonic not in cycles:
            raise Unprovable(f"the time of the {mnemonic} at {address:#x} is not known")
        time = 0 if start else cycles[mnemonic] if cycles else 1
        if mnemonic in _CANCELLING and len(set(operands)) == 1 and not start:
            writer.write(self._context.registers[operands[0]], "0")

        def target(index: int) -> Place:
            to = ops[index].inputs[0]
            if to.space.name != "const":
                return to.offset, 0
            half = 1 << (8 * to.size - 1)
            return address, index + (to.offset % (2 * half) ^ half) - half

        for index, op in list(enumerate(ops))[start:]:
            name = op.opcode.name
            if name in ("BRANCH", "CALL"):
                is_call = name == "CALL" and self.program.is_call(target(index)[0])
                return Piece(writer.steps, time, [(target(index), 0)], after if is_call else None)
            if name == "RETURN":
                writer.emit("target", writer.read(op.inputs[0]), "return")
                return Piece(writer.steps, time, [], returns=True)
            if name in ("BRANCHIND", "CALLIND"):
                known = self.jumps.setdefault(address, self._far_target(address))
                writer.emit(CONDITION, f"jump({address}, {writer.read(op.inputs[0])}, {known})")
                exits = [((to, 0), 0) for to in known]
                return Piece(writer.steps, time, exits, after if name == "CALLIND" else None)
            if name != "CBRANCH":
                writer.operation(op, address)
            elif op.inputs[1].getRegisterName() != "SKIP":  # A skip is charged where it is decided.
                writer.emit(CONDITION, writer.read(op.inputs[1]))
                onward = (address, index + 1) if ops[index + 1 :] else after
                return Piece(writer.steps, time, [(onward, 0), (target(index), bool(cycles))])
        if cycles and mnemonic in AVR_SKIPS:
            writer.emit(CONDITION, writer.read(self._context.registers["SKIP"]))
            beyond = self._decoded(after[0])[-1]
            return Piece(writer.steps, time, [(after, 0), (beyond, (beyond[0] - after[0]) // 2)])
        if mnemonic == "adiw":  # Ghidra takes its overflow from the result, not from the operand.
            for flag in ("Vflg", "Sflg"):
                writer.write(self._context.registers[flag], _UNKNOWN.format(mask=1))
        return Piece(writer.steps, time, [(after, 0)])

    def cells(self, node: Any) -> list[Cell]:
        """The registers that a varnode overlaps, if any."""
        space, places = node.space.name, range(node.offset, node.offset + node.size)
        return list(dict.fromkeys(filter(None, (self._registers.get((space, p)) for p in places))))

    @property
    def at_entry(self) -> dict[str, int]:
        """The variables that are known when the function is called."""
        nodes = [(self._context.registers[n], v) for n, v in self.processor.registers.items()]
        return {
            name: (number >> 8 * (offset - node.offset)) % 256**size
            for node, number in nodes
            for name, offset, size in self.cells(node)
        }

    def _far_target(self, address: int) -> list[int]:
        """Where RISC-V's auipc and jalr go, which saves finding it out. The run checks it."""
        upper, lower = struct.unpack("<ii", self._code(address - 4) + self._code(address))
        is_pair = (upper & 0x7F, lower & 0x7F) == (0x17, 0x67)
        return [address - 4 + (upper & ~0xFFF) + (lower >> 20)] if is_pair else []

    def _code(self, address: int) -> bytes:
        return self.program.read(address, 4).ljust(4, b"\0")

    def _decoded(self, address: int) -> tuple[str, list[str], Place]:
        """An instruction's mnemonic and operands, and the place after it."""
        try:
            found = self._context.disassemble(self._code(address), address, max_instructions=1)
        except pypcode.BadDataError:
            raise Unprovable(f"there is no known instruction at {address:#x}") from None
        (instruction,) = found.instructions
        return instruction.mnem, instruction.body.split(","), (address + instruction.length, 0)


def size_of(variable: str) -> int:
    return int(variable.rpartition("_")[2])


def is_flag(variable: str) -> bool:
    return variable.startswith("register") and size_of(variable) == 1


@cache
def _smallest_registers(language: str) -> dict[tuple[str, int], Cell]:
    """For each byte of a register, the smallest that holds it. Names sort by significance."""
    cells: dict[tuple[str, int], Cell] = {}
    context = pypcode.Context(language)  # A varnode does not keep its context alive.
    for node in sorted(context.registers.values(), key=lambda node: -node.size):
        cell = f"{node.space.name}{node.offset:04x}_{node.size}", node.offset, node.size
        cells |= {(node.space.name, node.offset + byte): cell for byte in range(node.size)}
    return cells


class _Writer:
    """Turns the operations of one instruction into steps."""

    def __init__(self, lifter: Lifter, ops: list[Any]) -> None:
        self.steps: list[Step] = []
        self._lifter = lifter
        self._reads: set[str] = set()
        written = [op.output for op in ops if op.output and op.output.space.name == "unique"]
        self._temporaries = sorted({(node.size, node.offset) for node in written}, reverse=True)
        # Values that are a constant past the frame (1) or past nothing (0).
        self._sums: dict[object, Any] = {_identity(lifter.frame): (1, 0)}

    def operation(self, op: Any, address: int) -> None:
        name, inputs = op.opcode.name, op.inputs
        if name == "LOAD":
            space = inputs[0].getSpaceFromConst().name
            self.write(op.output, self._load(space, inputs[1], op.output.size))
        elif name == "STORE":
            self._store(self.read(inputs[1]), inputs[2], self._slot(inputs[1], inputs[2].size))
        elif op.output:
            self._compute(name, op.output, inputs)
        elif name != "IMARK" and inputs[0].getUserDefinedOpName() not in _HARMLESS:
            raise Unprovable(f"the effect of the instruction at {address:#x} is not known")

    def emit(self, target: str | None, code: str, kind: Any = "compute", **more: Any) -> None:
        line = code if kind == "store" else f"{target} = {code}"
        self.steps.append(Step(line, target, frozenset(self._reads), kind, **more))
        self._reads = set()

    def read(self, node: Any) -> str:
        if node.space.name == "const":
            return str(node.offset % 256**node.size)
        if not (cells := self._cells(node)):
            return f"load(memory, {node.offset}, {node.size})"
        self._reads |= {name for name, _, _ in cells}
        code = " | ".join(_moved(name, offset - node.offset) for name, offset, _ in cells)
        if sum(size for _, _, size in cells) > node.size:
            code = f"({code}) & {256**node.size - 1}"
        return code if code.isidentifier() else f"({code})"

    def write(self, node: Any, code: str, kind: str = "compute") -> None:
        cells = self._cells(node)
        if [cell[1:] for cell in cells] == [(node.offset, node.size)]:
            return self.emit(cells[0][0], code, kind)
        self.emit("whole_0", code)
        if not cells:
            self._reads = {"whole_0"}
            self.emit(None, f"memory = store(memory, {node.offset}, {node.size}, whole_0)", "store")
        for name, offset, size in cells:
            part = f"{_moved('whole_0', node.offset - offset)} & {256**size - 1}"
            kept = (256**size - 1) & ~((256**node.size - 1) << 8 * node.offset >> 8 * offset)
            self._reads = {"whole_0", name} if kept else {"whole_0"}
            self.emit(name, f"{part} | {name} & {kept}" if kept else part)
        return None

    def _compute(self, name: str, output: Any, inputs: list[Any]) -> None:
        width, mask = 8 * inputs[0].size, 256**output.size - 1
        if name == "INT_SRIGHT" and self._sum(inputs[1]) == (0, width - 1):
            # A mask made from a sign: one unknown bit, on which a run can fork, and not many.
            self.emit("sign_0", f"{self.read(inputs[0])} >> {width - 1}")
            self._reads = {"sign_0"}
            self.write(output, f"(0 - sign_0) & {mask}")
            return
        formula = _FORMULAS.get(name, _UNKNOWN)
        operands = dict(zip("ab", map(self.read, inputs), strict=False))
        code = formula.format(**operands, mask=mask, sign=2**width // 2, width=width)
        self.write(output, code, "test" if name.endswith(_TESTS) else "compute")
        terms = [self._sum(node) for node in inputs]
        self._sums.pop(_identity(output), None)
        if name in ("COPY", "INT_ZEXT", "INT_ADD") and output.space.name == "unique" and all(terms):
            self._sums[_identity(output)] = tuple(map(sum, zip(*terms, strict=True)))

    def _load(self, space: str, pointer: Any, size: int) -> str:
        where, slot = self.read(pointer), self._slot(pointer, size)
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

    def _slot(self, pointer: Any, size: int) -> str | None:
        frames, offset = self._sum(pointer) or (0, 0)
        if frames != 1:
            return None
        cells, start = self._lifter.cells(self._lifter.frame), self._lifter.frame.offset
        frame = " | ".join(_moved(name, place - start) for name, place, _ in cells)
        return f"load(memory, ({frame}) + {offset:#06x}, {size})"

    def _sum(self, node: Any) -> Any:
        return (0, node.offset) if node.space.name == "const" else self._sums.get(_identity(node))

    def _cells(self, node: Any) -> list[Cell]:
        if node.space.name != "unique":
            return self._lifter.cells(node)
        for size, offset in self._temporaries:
            if offset <= node.offset and node.offset + node.size <= offset + size:
                return [(f"unique{offset:x}_{size}", offset, size)]
        raise Unprovable("an instruction reads what it has not written")


def _identity(node: Any) -> tuple[str, int, int]:
    return node.space.name, node.offset, node.size


def _moved(name: str, places: int) -> str:
    """Shifted up by so many bytes, or down."""
    return f"({name} {'<<' if places > 0 else '>>'} {8 * abs(places)})" if places else name
