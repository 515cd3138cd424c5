"""Worst-case execution time by abstract interpretation over the known-bits domain.

The code is executed on values with unknown bits; flash is known. A state forks at a branch that it
cannot decide, and states that reach the same block are joined, keeping the bits that they share and
the greater time. Loops are unrolled, so they need no annotated bounds. No state is dropped, so
every concrete execution is covered by one that is timed.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from heapq import heappop, heappush
from itertools import islice
from typing import Any

from id3gen.device.toolchain.elf import Program
from id3gen.device.wcet import known_bits as bits
from id3gen.device.wcet import memory as memories
from id3gen.device.wcet.cfg import Block, Edge, build_cfg
from id3gen.device.wcet.join_policy import JoinPolicy, join_policies
from id3gen.device.wcet.known_bits import Bits, Value
from id3gen.device.wcet.lifter import Lifter
from id3gen.device.wcet.pcode import CONDITION, size_of
from id3gen.device.wcet.processors import Processor, Unprovable

Variables = tuple[Value, ...]  # the live ones
State = tuple[Variables, memories.Ram, int]  # and the elapsed time
Key = tuple[int, tuple[int, ...]]  # a worklist priority, and the values of the partition keys
Function = Callable[..., Any]

MAX_STATES = 32  # More states than this differ in a sum, not in a loop counter: join them.


def worst_case_time(
    program: Program, processor: Processor, entry: int, ram: Mapping[int, Value], max_steps: int
) -> int:
    """The time from `entry` to its return. `ram` holds the bytes that are known on entry.

    Raises Unprovable if the code cannot be analysed, or not within `max_steps` blocks.
    """
    lifter, compile_source = (
        Lifter(program, processor),
        cache(partial(_compile, program, processor)),
    )
    known = lifter.at_entry
    memory = {address: bits.parts(byte) for address, byte in {**ram, **processor.stack}.items()}
    while True:
        blocks = build_cfg(lifter, entry)
        policies = join_policies(blocks, lifter.frame)
        live = policies[blocks[0]].live
        variables = tuple(known.get(name, Bits(0, 256 ** size_of(name) - 1)) for name in live)
        try:
            return _Analysis(policies, compile_source, max_steps).worst_time(
                blocks[0], (variables, memory, 0)
            )
        except _NewTarget as found:
            lifter.add_target(*found.args)


class _Analysis:
    def __init__(
        self,
        policies: dict[Block, JoinPolicy],
        compile_source: Callable[[str], Function],
        max_steps: int,
    ) -> None:
        self._policies, self._steps_left = policies, max_steps
        self._body = cache(lambda block: compile_source(_body_source(block, policies)))
        self._key = cache(lambda block: compile_source(_key_source(policies[block])))
        self._pending: dict[Key, tuple[Block, dict[tuple[int, ...], State]]] = {}
        self._worklist: list[Key] = []
        self._ready: list[tuple[Block, State, list[int]]] = []  # each with its forced bits
        self._worst_time = 0

    def worst_time(self, first: Block, state: State) -> int:
        self._ready.append((first, state, []))
        while self._ready or self._worklist:
            if not self._ready:
                block, pending = self._pending.pop(heappop(self._worklist))
                states = list(pending.values())
                states = states if len(states) <= MAX_STATES else [reduce(_join_states, states)]
                self._ready += [(block, state, []) for state in states]
            self._interpret(*self._ready.pop())
        return self._worst_time

    def _interpret(self, block: Block, state: State, forced_bits: list[int]) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise Unprovable(f"no end was found to the paths near {block.address:#x}")
        (variables, memory, time), policy = state, self._policies[block]
        if policy.counter and isinstance(
            counter := variables[policy.live.index(policy.counter)], Bits
        ):
            for count in bits.concrete_values(counter):
                self._enqueue(
                    block,
                    block.back_edge_priority,
                    (_substitute_all(variables, counter, count), memory, time),
                )
            return
        chosen_bits: list[int] = []
        condition, memory, next_states = self._body(block)(
            forced_bits, chosen_bits, memory, *variables
        )
        for undecided in range(len(forced_bits), len(chosen_bits)):
            self._ready.append((block, state, [*chosen_bits[:undecided], 1]))
        time += block.time
        if not block.successors:
            self._worst_time = max(self._worst_time, time)
        elif isinstance(condition, Bits):
            for outcome, edge in enumerate(block.successors):
                enumerated = self._policies[edge.block].enumerated
                for case in _split_cases(next_states[outcome], enumerated, condition, outcome):
                    self._follow(edge, (case, memory, time + edge.time))
        else:
            edge = block.successors[condition]
            self._follow(edge, (next_states[condition], memory, time + edge.time))

    def _follow(self, edge: Edge, state: State) -> None:
        if edge.priority is None:
            self._ready.append((edge.block, state, []))
        else:
            self._enqueue(edge.block, edge.priority, state)

    def _enqueue(self, block: Block, priority: int, state: State) -> None:
        partition_keys, loop_keys = self._key(block)(state[1], *state[0])
        if (key := (priority, partition_keys)) not in self._pending:
            heappush(self._worklist, key)
            self._pending[key] = block, {loop_keys: state}
        else:
            states = self._pending[key][1]
            states[loop_keys] = (
                _join_states(states[loop_keys], state) if loop_keys in states else state
            )


def _join_states(first: State, second: State) -> State:
    variables = tuple(map(bits.join, first[0], second[0]))
    return variables, memories.join(first[1], second[1]), max(first[2], second[2])


def _split_cases(
    variables: Variables, enumerated: list[int], condition: Bits, outcome: int
) -> list[Variables]:
    """Enumerate loop counters that a branch leaves few values, such as an AVR's shift count."""
    cases: list[Variables] = [(*variables, condition)]
    for index in enumerated:
        narrower = [each for case in cases for each in _refine(case, index, outcome)]
        cases = narrower if len(narrower) <= MAX_STATES else cases
    return [case[:-1] for case in cases]


def _refine(case: Variables, index: int, outcome: int) -> list[Variables]:
    number, condition = case[index], case[-1]
    if not (isinstance(number, Bits) and isinstance(condition, Bits) and number.unknown < 2**16):
        return [case]
    counts = list(islice(bits.feasible_values(number, condition, outcome), MAX_STATES + 1))
    if len(counts) >= min(MAX_STATES + 1, 2 ** number.unknown.bit_count()):
        return [case]
    return [_substitute_all(case, number, count) for count in counts]


def _substitute_all(variables: Variables, number: Bits, known: int) -> Variables:
    return tuple(bits.substitute(variable, number, known) for variable in variables)


def _body_source(block: Block, policies: dict[Block, JoinPolicy]) -> str:
    """Source of a function that returns the branch condition, RAM and each edge's variables."""
    lines = []
    for code, name, *_, fork_bits in policies[block].statements:
        lines.append(code)
        if fork_bits:
            forked = f"fork({name}, {fork_bits}, forced, chosen)"
            lines.append(f"if type({name}) is Bits: {name} = {forked}")
    next_states = _tuple([_tuple(policies[edge.block].live) for edge in block.successors])
    lines.append(f"return {CONDITION if len(block.successors) > 1 else 0}, memory, {next_states}")
    return _source(["forced", "chosen", "memory", *policies[block].live], lines)


def _key_source(policy: JoinPolicy) -> str:
    keys = [
        _tuple([f"-1 if type({code}) is Bits else {code}" for code in codes])
        for codes in (policy.partition_keys, policy.loop_keys)
    ]
    return _source(["memory", *policy.live], [f"return {_tuple(keys)}"])


def _source(parameters: list[str], lines: list[str]) -> str:
    return "\n ".join([f"def run{_tuple(parameters)}:", *lines])


def _tuple(items: list[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _compile(program: Program, processor: Processor, source: str) -> Function:
    names: dict[str, Any] = {
        "Bits": Bits,
        "capped": _cap_shift,
        "check_return": _check_return,
        "fork": _fork,
        "jump": _jump,
        "load": partial(memories.load, program if processor.maps_flash else None),
        "load_flash": partial(memories.load_flash, program),
        "store": memories.store,
    }
    exec(source, names)  # It holds only numbers and generated names.
    return names["run"]


def _fork(number: Bits, most_bits: int, forced_bits: list[int], chosen_bits: list[int]) -> Value:
    """Choose a value for each unknown bit. The block is run again for every other choice."""
    if number.unknown.bit_count() > most_bits or number.unknown < 0:
        return bits.cancel_terms(number) if number.unknown == bits.WORD else number
    known, unknown = number.ones, number.unknown
    while bit := unknown & -unknown:
        turn = len(chosen_bits)
        chosen_bits.append(forced_bits[turn] if turn < len(forced_bits) else 0)
        known, unknown = known | bit * chosen_bits[-1], unknown ^ bit
    return known


class _NewTarget(Exception):
    """An indirect jump has a target that the graph lacks. Arguments: its address, that target."""


def _jump(address: int, target: Value, known: list[int]) -> int:
    if isinstance(target, Bits):
        raise Unprovable(f"the target of the jump at {address:#x} is not known")
    if target not in known:
        raise _NewTarget(address, target)
    return known.index(target)


def _check_return(target: Value, expected: int) -> None:
    if target != expected:
        raise Unprovable("a return address is not known, or was changed")


def _cap_shift(shift: Value) -> Value:
    return shift if isinstance(shift, Bits) else min(shift, 128)
