"""The one Jinja environment, and the filters that keep users' text from becoming code."""

import functools
import re
from importlib import resources
from typing import Any

import jinja2

from id3gen.codegen import leaves, literals

LITERAL_FILTERS = (
    "bytes_for",
    "c_integer",
    "fast",
    "little_endian",
    "pages",
    "text_pages",
    "unsigned",
)


def render(template: str, /, **context: Any) -> str:
    """The text of a file under templates/. HTML and SVG are escaped; C has its own filters."""
    return _environment().get_template(template).render(**context)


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
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(resources.files("id3gen.templates"))),
        autoescape=jinja2.select_autoescape(["html", "svg", "xml", "html.j2", "svg.j2", "xml.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(c_comment=c_comment, c_string=c_string)
    for name in LITERAL_FILTERS:
        environment.filters[name] = getattr(literals, name)
    environment.filters["vote_type"] = lambda votes: literals.integer_type(votes.low, votes.high)
    environment.tests["votes"] = lambda value: isinstance(value, leaves.Votes)
    environment.tests["amounts"] = lambda value: isinstance(value, leaves.Amounts)
    environment.tests["picks"] = lambda value: isinstance(value, leaves.Picks)
    return environment
