"""A function as blocks of statements, and a plan of where runs through it wait for each other.

The plan only makes the analysis quick and its bound tight. The bound would hold with any other.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from id3gen.device.lifting import CONDITION, Lifter, Piece, Place, Step, is_flag, size_of
from id3gen.device.processors import Unprovable

MOST_NESTED_CALLS = 16
Site = tuple[tuple[Place, ...], Place]  # the places that calls will return to, and the present one


@dataclass(eq=False)
class Exit:
    block: "Block"
    time: int
    turn: int | None = None  # Runs wait here, and the lowest turn goes first. None is not to wait.


@dataclass(eq=False)
class Block:
    address: int
    depth: int  # of calls
    steps: list[Step] = field(default_factory=list)
    time: int = 0
    exits: list[Exit] = field(default_factory=list)  # by the value of its condition
    returns_to: int | None = None  # the address that its last step must come up with
    sources: list["Block"] = field(default_factory=list)
    loops: list["Block"] = field(default_factory=list)  # their heads, the outermost first
    live: list[str] = field(default_factory=list)  # the variables that it, or what follows, needs
    apart: list[str] = field(default_factory=list)  # Runs that differ in these are not joined.
    laps: list[str] = field(default_factory=list)  # Nor in these, unless the runs are many.
    counter: str | None = None  # the one byte that decides the loop that this block heads
    lap_turn: int = 0  # the turn at which a run waits to go round that loop again
    counted: set[str] = field(default_factory=set)  # variables that a counter may come from


Wants = Callable[[Block, Step], Iterable[str]]
Needs = dict[Block, set[str]]


def plan(lifter: Lifter, entry: int) -> Block:
    """The first block of a function. Each call that it makes has its own copy of the callee."""
    blocks = _in_order(_blocks(lifter, entry))
    bodies = _loops(blocks)
    frame = {name for name, _, _ in lifter.cells(lifter.frame)}
    live = _needed(blocks, lambda _, step: step.reads if _has_effect(step) else (), frame)
    aims = _needed(blocks, _addresses)
    # What decides a branch is kept apart for one lap only, since sums of votes must be let go.
    decides = _needed([block for block in blocks if block.loops], _conditions, ends=bodies)
    laps = _lap_counts(blocks, bodies)
    for head, body in bodies.items():
        steering = _needed(body, _conditions)[head]
        if [name.isidentifier() and size_of(name) for name in steering] == [1]:
            (head.counter,) = steering
    counted = _needed(
        blocks, lambda b, step: [b.counter] if b.counter and step is b.steps[0] else ()
    )
    for block in blocks:
        apart = (aims[block] | decides.get(block, set())) & live[block]
        apart.update(filter(is_flag, live[block]))
        block.live = sorted(filter(str.isidentifier, live[block]))
        block.apart = _readable(block, apart)
        if block.counter:  # The highest count goes first, and so catches up with the others.
            block.apart.insert(0, f"255 - {block.counter}")
        block.laps = _readable(block, laps[block] & live[block] - apart)
        block.counted = counted[block] | (set() if block.loops else laps[block] | aims[block])
    for block in blocks:
        useful = _feeding(block, live, lambda _, step: step.reads if _has_effect(step) else ())
        forking = _feeding(block, aims, _addresses)
        # Several instructions may hang on one flag, and must agree on it.
        flags = {name for exit in block.exits for name in live[exit.block] if is_flag(name)}
        last = {step.target: index for index, step in enumerate(block.steps)}
        forking.update(last[flag] for flag in flags if flag in last)
        block.steps = [
            step._replace(forks=index in forking)
            for index, step in enumerate(block.steps)
            if index in useful or _has_effect(step)  # Most steps set a flag that nothing reads.
        ]
    _take_turns(blocks)
    return blocks[0]


def _readable(block: Block, names: set[str]) -> list[str]:
    """Code for the variables that are within a block's reach, the most significant first."""
    codes = (name.removeprefix(f"{block.depth}:") for name in names)
    return sorted((code for code in codes if ":" not in code), reverse=True)


def _addresses(block: Block, step: Step) -> Iterable[str]:
    """What aims a store, or a load in a loop, is where the code has got to in its tables."""
    return step.address if block.loops or step.kind == "store" else ()


def _lap_counts(blocks: list[Block], bodies: dict[Block, list[Block]]) -> Needs:
    """What ends a loop without a look at memory, and where that came from."""
    tests = set()
    for head, body in bodies.items():
        for last in (b for b in body if any(head not in exit.block.loops for exit in b.exits)):
            wanted = partial(_conditions, among={last})
            needs = _needed(body, wanted)
            if not any(b.steps[i].kind == "load" for b in body for i in _feeding(b, needs, wanted)):
                tests.add(last)
    others = [head for head, body in bodies.items() if tests.isdisjoint(body)]
    return _needed(blocks, partial(_conditions, among=tests), ends=others)


def _has_effect(step: Step) -> bool:
    return step.kind in ("store", "return") or step.target == CONDITION


def _conditions(block: Block, step: Step, among: set[Block] | None = None) -> Iterable[str]:
    return step.reads if step.target == CONDITION and (among is None or block in among) else ()


def _blocks(lifter: Lifter, entry: int) -> Block:
    pieces: dict[Place, Piece] = {}
    onward: dict[Site, list[tuple[Site, int]]] = {}
    first: Site = ((), (entry, 0))
    stack, starts = [first], {first}
    while stack:
        if (site := stack.pop()) in onward:
            starts.add(site)
            continue
        if site[1] not in pieces:
            pieces[site[1]] = lifter.piece(site[1])
        onward[site] = list(_onward(site[0], pieces[site[1]]))
        stack += [to for to, _ in onward[site]]
        if len(pieces[site[1]].exits) != 1:
            starts.update(to for to, _ in onward[site])
    blocks = {site: Block(site[1][0], len(site[0])) for site in starts}
    for site, block in blocks.items():
        while True:
            (calls, place), exits = site, onward[site]
            block.steps += [_in_frame(step, len(calls)) for step in pieces[place].steps]
            block.time += pieces[place].time
            if len(exits) != 1 or (site := exits[0][0]) in starts:
                break
        block.exits = [Exit(blocks[to], time) for to, time in exits]
        if pieces[place].returns:
            block.returns_to = calls[-1][0] if calls else 0
    return blocks[first]


def _in_frame(step: Step, depth: int) -> Step:
    """The same place on the stack is another variable in another function."""
    if step.kind not in ("load", "store"):
        return step

    def marked(name: str) -> str:
        return name if name.isidentifier() else f"{depth}:{name}"

    reads = frozenset(map(marked, step.reads))
    return step._replace(target=step.target and marked(step.target), reads=reads)


def _onward(calls: tuple[Place, ...], piece: Piece) -> Iterator[tuple[Site, int]]:
    if len(calls) > MOST_NESTED_CALLS:
        raise Unprovable("a function calls itself")
    if calls and piece.returns:
        yield (calls[:-1], calls[-1]), 0
    for place, time in piece.exits:
        yield ((*calls, piece.returns_to) if piece.returns_to else calls, place), time


def _in_order(entry: Block) -> list[Block]:
    """Reverse postorder, in which only an exit that closes a loop leads backwards."""
    seen, stack, finished = {entry}, [(entry, iter(entry.exits))], []
    while stack:
        block, exits = stack[-1]
        if (exit := next(exits, None)) is None:
            finished.append(stack.pop()[0])
            continue
        exit.block.sources.append(block)
        if exit.block not in seen:
            seen.add(exit.block)
            stack.append((exit.block, iter(exit.block.exits)))
    return finished[::-1]


def _loops(blocks: list[Block]) -> dict[Block, list[Block]]:
    """The body of each loop, by its head."""
    number, bodies = {block: index for index, block in enumerate(blocks)}, {}
    for head in blocks:
        stack = [source for source in head.sources if number[source] >= number[head]]
        body = {head} if stack else set()
        while stack:
            if (block := stack.pop()) not in body and number[block] > number[head]:
                body.add(block)
                stack += block.sources
        for block in body:
            block.loops.append(head)
        if body:
            bodies[head] = sorted(body, key=number.__getitem__)
    return bodies


def _take_turns(blocks: list[Block]) -> None:
    """Every run finishes a lap before any starts the next, and a loop before any goes past it."""
    number = {block: index for index, block in enumerate(blocks)}
    waits: dict[Exit, tuple[float, ...]] = {}
    for block in blocks:
        for exit in block.exits:
            to, within = exit.block, [number[head] for head in exit.block.loops]
            if number[to] <= number[block]:
                waits[exit] = (*within, math.inf)
            elif len(to.sources) > 1 or block.loops != to.loops:
                waits[exit] = (*within, number[to])
    turns = {order: turn for turn, order in enumerate(sorted(set(waits.values())))}
    for exit, order in waits.items():
        exit.turn = turns[order]
        if order[-1] == math.inf:
            exit.block.lap_turn = exit.turn


def _needed(
    blocks: list[Block], wanted: Wants, always: Iterable[str] = (), ends: Iterable[Block] = ()
) -> Needs:
    """For the start of each block, the variables that flow into what some later step wants."""
    needs: Needs = {block: set() for block in blocks}
    free = set(blocks).difference(ends)
    stale = dict.fromkeys(block for block in blocks if block in free)
    while stale:
        block, _ = stale.popitem()
        names = _traced(block, needs, wanted)[0].union(always)
        if names != needs[block]:
            needs[block] = names
            stale |= dict.fromkeys(source for source in block.sources if source in free)
    return needs


def _feeding(block: Block, needs: Needs, wanted: Wants) -> set[int]:
    return _traced(block, needs, wanted)[1]


def _traced(block: Block, needs: Needs, wanted: Wants) -> tuple[set[str], set[int]]:
    """Backwards through a block: the variables that it needs, and the steps that they feed."""
    names, steps = set().union(*(needs.get(exit.block, ()) for exit in block.exits)), set()
    for index in reversed(range(len(block.steps))):
        step = block.steps[index]
        if step.target in names:
            names.remove(step.target)
            # An address owes nothing to a comparison's operands: a run forks on its result.
            names |= set() if step.kind == "test" and wanted is _addresses else step.reads
            steps.add(index)
        names.update(wanted(block, step))
    return names, steps
