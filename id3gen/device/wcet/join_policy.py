"""Trace partitioning: which abstract states at a block to keep separate, and which to join.

Joining too many loses a table pointer or a loop counter; joining too few makes the states explode.
The partition keys come from backward slices of addresses and branch conditions. They affect only
whether a bound is found and how tight it is: the bound is sound with any keys.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from id3gen.device.wcet.cfg import Block
from id3gen.device.wcet.pcode import CONDITION, Statement, is_flag, size_of

Criterion = Callable[[Block, Statement], Iterable[str]]
BlockVariables = dict[Block, set[str]]

MAX_INDEX_BITS = 14  # Every value of an index is tried if no more of its bits are unknown.


@dataclass(frozen=True)
class JoinPolicy:
    live: list[str]  # the variables that are live on entry
    statements: list[Statement]  # without dead ones, which mostly set an unread flag
    partition_keys: list[str]  # States that differ in these are never joined.
    loop_keys: list[str]  # States that differ in these are joined only if they are many.
    counter: str | None  # the single byte that controls the loop, if the block is a header
    enumerated: list[int]  # indices in `live` of variables to enumerate after a branch


def join_policies(blocks: list[Block], frame: set[str]) -> dict[Block, JoinPolicy]:
    headers = [block for block in blocks if block.body]
    live = _backward_slice(blocks, _effects, always=frame)
    address_inputs = _backward_slice(blocks, _addresses)
    loop_keys = _induction_variables(blocks, headers)
    # Inputs of branches partition for one iteration only, so that vote sums get joined.
    branch_inputs = _backward_slice(
        [block for block in blocks if block.loops], _conditions, barriers=headers
    )
    index_loads = _index_loads(blocks, headers)
    counters = {header: counter for header in headers if (counter := _counter(header))}
    counter_inputs = _backward_slice(
        blocks,
        lambda b, statement: (
            [counters[b]] if b in counters and statement is b.statements[0] else ()
        ),
    )

    def policy(block: Block) -> JoinPolicy:
        names, counter = sorted(filter(str.isidentifier, live[block])), counters.get(block)
        partition_keys = (address_inputs[block] | branch_inputs.get(block, set())) & live[block]
        partition_keys.update(filter(is_flag, names))
        enumerated = counter_inputs[block] | (
            set() if block.loops else loop_keys[block] | address_inputs[block]
        )
        return JoinPolicy(
            names,
            _kept_statements(block, live, address_inputs, index_loads[block]),
            # The highest counter runs first, and so joins the others as it counts down.
            [f"255 - {counter}"] * bool(counter) + _key_expressions(block, partition_keys),
            _key_expressions(block, loop_keys[block] & live[block] - partition_keys),
            counter,
            [index for index, name in enumerate(names) if name in enumerated],
        )

    return {block: policy(block) for block in blocks}


def _kept_statements(
    block: Block, live: BlockVariables, address_inputs: BlockVariables, index_loads: set[int]
) -> list[Statement]:
    useful, forking = (
        _slice_block(block, live, _effects)[1],
        _slice_block(block, address_inputs, _addresses)[1],
    )
    # Several instructions may read one flag and must agree on it, so fork where it is set.
    flags = {name for edge in block.successors for name in live[edge.block] if is_flag(name)}
    last = {statement.target: index for index, statement in enumerate(block.statements)}
    forking.update(last[flag] for flag in flags if flag in last)
    # Branchless code can select an address by one bit.
    fork_bits = dict.fromkeys(forking, 1) | dict.fromkeys(index_loads, MAX_INDEX_BITS)
    return [
        statement._replace(fork_bits=0 if statement.kind == "store" else fork_bits.get(index, 0))
        for index, statement in enumerate(block.statements)
        if index in useful or _has_effect(statement)
    ]


def _key_expressions(block: Block, names: set[str]) -> list[str]:
    """Expressions for the variables in the block's own frame, the most significant first."""
    codes = (name.removeprefix(f"{block.frame}:") for name in names)
    return sorted((code for code in codes if ":" not in code), reverse=True)


def _addresses(block: Block, statement: Statement) -> Iterable[str]:
    """The address of a jump or store, or of a load in a loop: the code's position in its tables."""
    if statement.kind == "jump":  # Until its targets are found, it seems to be in no loop.
        return statement.reads
    return statement.address if block.loops or statement.kind == "store" else ()


def _has_effect(statement: Statement) -> bool:
    return statement.kind in ("store", "check") or statement.target == CONDITION


def _effects(_: Block, statement: Statement) -> Iterable[str]:
    return statement.reads if _has_effect(statement) else ()


def _conditions(
    block: Block, statement: Statement, among: set[Block] | None = None
) -> Iterable[str]:
    return (
        statement.reads
        if statement.target == CONDITION and (among is None or block in among)
        else ()
    )


def _counter(header: Block) -> str | None:
    name, *others = _backward_slice(header.body, _conditions)[header] or [""]
    return name if not others and name.isidentifier() and size_of(name) == 1 else None


def _induction_variables(blocks: list[Block], headers: list[Block]) -> BlockVariables:
    """The variables that flow into loop exit conditions that depend on no load."""
    exit_branches = {
        block for header in headers for block in _exits(header) if not _loads_for(block, header)
    }
    others = [header for header in headers if exit_branches.isdisjoint(header.body)]
    return _backward_slice(blocks, partial(_conditions, among=exit_branches), barriers=others)


def _index_loads(blocks: list[Block], headers: list[Block]) -> dict[Block, set[int]]:
    """For each block, its loads that flow into the pointer by which a later loop ends.

    A compiler turns a loop over a table's row into one from a pointer to that plus a length. Known
    bits cannot relate the two, so the loop ends only if the row is known. But no partition key
    follows the row's index through an array, so it is split again where it is loaded.
    """
    pointers = {}
    for header in headers:
        exits = {b for b in _exits(header) if all(map(_is_reload, _loads_for(b, header)))}
        tested = _backward_slice(header.body, partial(_conditions, among=exits))[header]
        pointers[header] = tested and tested & _backward_slice(header.body, _addresses)[header]

    def criterion(block: Block, statement: Statement) -> Iterable[str]:
        return pointers.get(block, ()) if statement is block.statements[0] else ()

    needs = _backward_slice(blocks, criterion)
    return {
        block: {
            index
            for index in _slice_block(block, needs, criterion)[1]
            if block.statements[index].kind == "load" and not _is_reload(block.statements[index])
        }
        for block in blocks
    }


def _exits(header: Block) -> list[Block]:
    return [b for b in header.body if any(header not in e.block.loops for e in b.successors)]


def _loads_for(branch: Block, header: Block) -> list[Statement]:
    """The loads within a loop that flow into a block's condition."""
    criterion = partial(_conditions, among={branch})
    needs = _backward_slice(header.body, criterion)
    statements = (
        block.statements[index]
        for block in needs
        for index in _slice_block(block, needs, criterion)[1]
    )
    return [statement for statement in statements if statement.kind == "load"]


def _is_reload(load: Statement) -> bool:
    """Whether it reads a variable on the stack."""
    return not all(map(str.isidentifier, load.reads))


def _backward_slice(
    blocks: list[Block],
    criterion: Criterion,
    always: Iterable[str] = (),
    barriers: Iterable[Block] = (),
) -> BlockVariables:
    """For each block's entry, the variables that flow into the slicing criterion."""
    needs: BlockVariables = {block: set() for block in blocks}
    free = set(blocks).difference(barriers)
    worklist = dict.fromkeys(block for block in blocks if block in free)
    while worklist:
        block, _ = worklist.popitem()
        names = _slice_block(block, needs, criterion)[0].union(always)
        if names != needs[block]:
            needs[block] = names
            worklist |= dict.fromkeys(source for source in block.predecessors if source in free)
    return needs


def _slice_block(
    block: Block, needs: BlockVariables, criterion: Criterion
) -> tuple[set[str], set[int]]:
    """The variables that a block needs on entry, and the indices of its statements in the slice."""
    names, statements = (
        set().union(*(needs.get(edge.block, ()) for edge in block.successors)),
        set(),
    )
    for index in reversed(range(len(block.statements))):
        statement = block.statements[index]
        if statement.target in names:
            names.remove(statement.target)
            # A state forks on a comparison's result, so an address slice stops there.
            names |= (
                set()
                if statement.kind == "compare" and criterion is _addresses
                else statement.reads
            )
            statements.add(index)
        names.update(criterion(block, statement))
    return names, statements
