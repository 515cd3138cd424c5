"""The longest that a linked function can run, whatever is in RAM.

The code is run on numbers with unknown bits. Flash is known. A run forks at a branch that it cannot
decide, and runs that meet are joined into one, with the bits they share and the later time. No run
is ever dropped, so every real call is covered by one that is timed.
"""

from collections.abc import Callable, Mapping
from functools import cache, reduce
from heapq import heappop, heappush
from itertools import islice
from typing import Any

from id3gen.device.elf import Program
from id3gen.device.flow import Block, plan
from id3gen.device.known_bits import (
    WORD,
    Bits,
    Value,
    allowed,
    cancelled,
    either,
    parts,
    possibilities,
    replayed,
    value,
)
from id3gen.device.lifting import CONDITION, Lifter, size_of
from id3gen.device.processors import Processor, Unprovable

Memory = dict[int, tuple[int, int]]  # the ones and open bits of each byte of RAM that has any known
Run = tuple[tuple[Value, ...], Memory, int]  # the live variables, RAM, and the time so far
Key = tuple[int, tuple[int, ...]]  # a turn, and the values that keep runs apart

CROWD = 32  # More runs than this differ in a sum, not in a count of laps.
_UNKNOWN_BYTE = 0, 255


def longest_run(
    program: Program, processor: Processor, entry: int, ram: Mapping[int, Value], effort: int
) -> int:
    """From the first instruction to the return. `ram` has the bytes that are known at the start.

    Raises Unprovable if it cannot follow the code, or not within `effort` blocks.
    """
    lifter = Lifter(program, processor)
    memory = {address: parts(byte) for address, byte in {**ram, **processor.stack}.items()}
    while True:
        first, known = plan(lifter, entry), lifter.at_entry
        variables = tuple(known.get(name, Bits(0, 256 ** size_of(name) - 1)) for name in first.live)
        try:
            return _Analysis(program, processor, effort).longest(first, (variables, memory, 0))
        except _NewTarget as found:
            jump, target = found.args
            lifter.jumps[jump].append(target)


class _Analysis:
    def __init__(self, program: Program, processor: Processor, effort: int) -> None:
        self._program, self._processor, self._effort = program, processor, effort
        self._waiting: dict[Key, tuple[Block, dict[tuple[int, ...], Run]]] = {}
        self._queue: list[Key] = []
        self._define = cache(self._function)
        self._body = cache(self._compile_body)
        self._key = cache(self._compile_key)

    def longest(self, first: Block, run: Run) -> int:
        longest = self._follow(first, run)
        while self._queue:
            block, runs = self._waiting.pop(heappop(self._queue))
            for run in runs.values() if len(runs) <= CROWD else [reduce(_joined, runs.values())]:
                longest = max(longest, self._follow(block, run))
        return longest

    def _follow(self, first: Block, run: Run) -> int:
        """Until each run that comes of this one must wait. The latest return, if there is one."""
        running: list[tuple[Block, Run, list[int]]] = [(first, run, [])]
        longest = 0
        while running:
            block, run, guesses = running.pop()
            variables, memory, time = run
            self._effort -= 1
            if self._effort < 0:
                raise Unprovable(f"it found no end to the paths near {block.address:#x}")
            counter = variables[block.live.index(block.counter)] if block.counter else 0
            if isinstance(counter, Bits):
                for count in possibilities(counter):
                    each = _with(variables, counter, count)
                    self._wait(block, block.lap_turn, (each, memory, time))
                continue
            made: list[int] = []
            condition, memory, onward = self._body(block)(guesses, made, memory, *variables)
            running += [(block, run, [*made[:n], 1]) for n in range(len(guesses), len(made))]
            time += block.time
            if not block.exits:
                longest = max(longest, time)
                continue
            forks = isinstance(condition, Bits)
            for outcome in (0, 1) if forks else (condition,):
                exit, cases = block.exits[outcome], [onward[outcome]]
                if forks and exit.block.counted:
                    cases = _cases(exit.block, onward[outcome], condition, outcome)
                for variables in cases:
                    if exit.turn is None:
                        running.append((exit.block, (variables, memory, time + exit.time), []))
                    else:
                        self._wait(exit.block, exit.turn, (variables, memory, time + exit.time))
        return longest

    def _wait(self, block: Block, turn: int, run: Run) -> None:
        apart, laps = self._key(block)(run[1], *run[0])
        if (key := (turn, apart)) not in self._waiting:
            heappush(self._queue, key)
            self._waiting[key] = block, {laps: run}
        else:
            runs = self._waiting[key][1]
            runs[laps] = _joined(runs[laps], run) if laps in runs else run

    def _compile_body(self, block: Block) -> Callable[..., Any]:
        lines = []
        for step in block.steps:
            lines.append(step.code)
            if step.forks and step.kind != "store":
                name = step.target
                lines.append(f"if type({name}) is Bits: {name} = guess({name}, guesses, made)")
        if block.returns_to is not None:
            lines.append(f"check_return(target, {block.returns_to // self._processor.code_unit})")
        onward = _tuple([_tuple(exit.block.live) for exit in block.exits])
        lines.append(f"return {CONDITION if len(block.exits) > 1 else 0}, memory, {onward}")
        return self._define(_source(["guesses", "made", "memory", *block.live], lines))

    def _compile_key(self, block: Block) -> Callable[..., Any]:
        keys = [
            _tuple([f"-1 if type({name}) is Bits else {name}" for name in names])
            for names in (block.apart, block.laps)
        ]
        return self._define(_source(["memory", *block.live], [f"return {_tuple(keys)}"]))

    def _function(self, source: str) -> Callable[..., Any]:
        names: dict[str, Any] = {
            "Bits": Bits,
            "capped": _capped,
            "check_return": _check_return,
            "guess": _guess,
            "jump": _jump,
            "load": self._load,
            "load_flash": self._load_flash,
            "store": _store,
        }
        exec(source, names)  # Its text is names and numbers of our own making.
        return names["run"]

    def _load_flash(self, address: Value, size: int) -> Value:
        if isinstance(address, Bits) or len(found := self._program.read(address, size)) < size:
            return Bits(0, 256**size - 1)
        return int.from_bytes(found, "little")

    def _load(self, memory: Memory, address: Value, size: int) -> Value:
        if isinstance(address, Bits):
            return Bits(0, 256**size - 1)
        if not self._processor.cycles and self._program.read(address, 1):
            return self._load_flash(address, size)
        ones = open = 0
        for place in range(address + size - 1, address - 1, -1):
            byte = memory.get(place, _UNKNOWN_BYTE)
            ones, open = ones << 8 | byte[0], open << 8 | byte[1]
        return value(ones, open)


def _store(memory: Memory, address: Value, size: int, number: Value) -> Memory:
    if isinstance(address, Bits):
        end = (address.ones | address.open) + size
        return {place: byte for place, byte in memory.items() if not address.ones <= place < end}
    memory, (ones, open) = memory.copy(), parts(number)
    for place in range(address, address + size):
        memory[place] = ones & 255, open & 255
        if open & 255 == 255:
            del memory[place]
        ones, open = ones >> 8, open >> 8
    return memory


def _joined(first: Run, second: Run) -> Run:
    memory, other = first[1], second[1]
    if memory is not other:
        shared = dict(memory.items() & other.items())
        for place in (memory.keys() & other.keys()) - shared.keys():
            (ones, open), (other_ones, other_open) = memory[place], other[place]
            if (open := open | other_open | ones ^ other_ones) != 255:
                shared[place] = ones & ~open, open
        memory = shared
    return tuple(map(either, first[0], second[0])), memory, max(first[2], second[2])


def _guess(number: Bits, guesses: list[int], made: list[int]) -> Value:
    """Code can choose an address without a branch, by one bit. A block is run for both values."""
    if number.open.bit_count() != 1:
        return cancelled(number) if number.open == WORD else number
    made.append(guesses[len(made)] if len(made) < len(guesses) else 0)
    return number.ones | number.open * made[-1]


def _cases(
    block: Block, variables: tuple[Value, ...], condition: Bits, outcome: int
) -> list[tuple[Value, ...]]:
    """A check can leave few values for what counts a loop, such as an AVR's shift by a code."""
    cases: list[tuple[Value, ...]] = [(*variables, condition)]
    for index in (index for index, name in enumerate(block.live) if name in block.counted):
        narrower = [each for case in cases for each in _narrowed(case, index, outcome)]
        cases = narrower if len(narrower) <= CROWD else cases
    return [case[:-1] for case in cases]


def _narrowed(case: tuple[Value, ...], index: int, outcome: int) -> list[tuple[Value, ...]]:
    number, condition = case[index], case[-1]
    if not (isinstance(number, Bits) and isinstance(condition, Bits) and number.open < 2**16):
        return [case]
    counts = list(islice(allowed(number, condition, outcome), CROWD + 1))
    if len(counts) >= min(CROWD + 1, 2 ** number.open.bit_count()):
        return [case]
    return [_with(case, number, count) for count in counts]


def _with(variables: tuple[Value, ...], number: Bits, known: int) -> tuple[Value, ...]:
    return tuple(replayed(variable, number, known) for variable in variables)


class _NewTarget(Exception):
    """A computed jump goes where the plan does not. It holds the jump's address and the target."""


def _jump(address: int, target: Value, known: list[int]) -> int:
    if isinstance(target, Bits):
        raise Unprovable(f"the target of the jump at {address:#x} is not known")
    if target not in known:
        raise _NewTarget(address, target)
    return known.index(target)


def _check_return(target: Value, expected: int) -> None:
    if target != expected:
        raise Unprovable("a return address is not known, or was changed")


def _capped(shift: Value) -> Value:
    return shift if isinstance(shift, Bits) else min(shift, 128)


def _source(parameters: list[str], lines: list[str]) -> str:
    return "\n ".join([f"def run{_tuple(parameters)}:", *lines])


def _tuple(items: list[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
