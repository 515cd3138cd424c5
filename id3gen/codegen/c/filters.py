"""Rendering C templates, with the filters that keep users' text from becoming code."""

import functools
import re
from typing import Any

import jinja2

from id3gen.codegen.c import bit_fields, fixed_point, literals
from id3gen.codegen.c.targets import specialise
from id3gen.codegen.c.unused import without_unused_helpers
from id3gen.codegen.ir import leaves
from id3gen.common.rendering import new_environment

LITERAL_FILTERS = (
    "all_ones",
    "bytes_for",
    "c_integer",
    "fast_for_bits",
    "fast_for_bytes",
    "fast_type",
    "little_endian",
    "pages",
    "text_pages",
    "unsigned_type",
)


def render_c(template: str, /, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def render_model_c(template: str, /, **context: Any) -> str:
    """A model's header or source, with only the helpers and branches that its form needs."""
    code = specialise(render_c(template, **context), context["form"].target)
    return without_unused_helpers(code, context["p"])


def c_comment(text: object) -> str:
    """Text that stays on one line of a comment, and can neither end it nor open another."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
    shown = re.sub(r"(?<=[*/])(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", shown)
    return shown + "." if shown.endswith("\\") else shown


def c_string(text: object) -> str:
    """A string literal of the text's UTF-8 bytes, free of trigraphs."""
    data = str(text).encode(errors="replace")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(plain)}"'


@functools.cache
def _environment() -> jinja2.Environment:
    environment = new_environment()
    environment.filters.update(c_comment=c_comment, c_string=c_string)
    environment.globals.update(
        fixed_point=fixed_point,
        affine=literals.affine,
        bit_field=bit_fields.bit_field,
        byte_name=bit_fields.byte_name,
    )
    for name in LITERAL_FILTERS:
        environment.filters[name] = getattr(literals, name)
    environment.filters["vote_type"] = lambda votes: literals.integer_type(votes.low, votes.high)
    environment.filters["pick"] = lambda values, indices: [values[index] for index in indices]
    environment.tests["votes"] = lambda value: isinstance(value, leaves.VoteLeaves)
    environment.tests["additive"] = lambda value: isinstance(value, leaves.AdditiveLeaves)
    environment.tests["median"] = lambda value: isinstance(value, leaves.MedianLeaves)
    return environment
