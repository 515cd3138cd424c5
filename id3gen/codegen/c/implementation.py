"""What the templates need to write a model's trees and linear term in a given form."""

from typing import Any

from id3gen.codegen.c.literals import PAGE_BYTES
from id3gen.codegen.c.names import CNames
from id3gen.codegen.form import CodeForm
from id3gen.codegen.inline.branches import InlineCode, branches
from id3gen.codegen.inline.early_exit import early_exit_of
from id3gen.codegen.inline.hot_paths import Division
from id3gen.codegen.inline.rough_votes import rough_votes
from id3gen.codegen.ir import leaves
from id3gen.codegen.ir.leaves import Leaves
from id3gen.codegen.packed.centres import CentreTables
from id3gen.codegen.packed.linear import LinearTables
from id3gen.codegen.packed.packing import PackedTable, pack
from id3gen.model.model import Model

# In portable code a tree this small is comparisons, which are shorter to read than a table's loop.
MAX_PLAIN_SPLITS = 16


def implementation_context(
    model: Model, names: CNames, form: CodeForm, label_bytes: int
) -> dict[str, Any]:
    """Probabilities and fallbacks have trees of their own, so as to cost nothing unless used."""
    schema, answers = model.schema, leaves.answer_leaves(model)
    fallback = leaves.fallback_leaves(model)
    one_classifier = model.is_single_tree and schema.task.has_classes
    shares = leaves.probability_leaves(model) if one_classifier else None
    trees: dict[str, Leaves | None] = {
        "answers": answers if model.has_trees else None,
        "shares": shares,
        "fallback": fallback if fallback.graph.leaves != [0] else None,
    }
    inline: dict[str, InlineCode] = {}
    tables: dict[str, PackedTable | None] = dict.fromkeys(trees)
    rough = None
    for role, each in trees.items():
        if not each:
            continue
        if role == "answers" and form.optimize == "speed":
            division = form.division or Division.whole(each, early_exit_of(model, each))
            if form.target.may_be_avr and not division.cold:
                rough = rough_votes(model, each)
        elif form.target.is_portable and _is_small(each):
            division = Division.whole(each)
        else:
            tables[role] = pack(each, schema)
            continue
        inline[role] = branches(each, division, schema, names, form.target)
        if division.cold:
            tables[role] = pack(division.cold, schema, has_lengths=False)
    in_use, linear = list(filter(None, tables.values())), LinearTables.of(model, answers)
    largest_table = max([label_bytes, 4 * len(model.weights), *(table.size for table in in_use)])
    return {
        "form": form,
        # sdcc copies every inline function to every call, and for STM8 gets some of them wrong.
        "private": "static" if form.target.is_portable else "static inline",
        "linear": linear,
        "centres": CentreTables.of(model),
        "answers": answers,
        "rough": rough,
        "shares": shares,
        "max_steps": (inline.get("answers") or answers.graph).max_steps,
        "may_stop": leaves.may_stop(model, answers, form.optimize),
        "tables": tables,
        "inline": inline,
        "branches": inline.get("answers"),
        "longest_skip": max([largest_table, *(table.jumps.long - 1 for table in in_use)]),
        "paged": max(largest_table, len(linear.class_table) if linear else 0) > PAGE_BYTES,
    }


def _is_small(trees: Leaves) -> bool:
    return len(trees.graph.roots) == 1 and trees.graph.size <= MAX_PLAIN_SPLITS
