"""The Jinja environment for the files under templates/."""

import functools
import inspect
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from id3gen.common.cache import cache_folder


def render(template: str, /, **context: Any) -> str:
    """The text of a template. HTML, SVG and XML are escaped."""
    return _environment().get_template(template).render(**context)


def new_environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(resources.files("id3gen.templates"))),
        autoescape=jinja2.select_autoescape(["html", "svg", "xml", "html.j2", "svg.j2", "xml.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        bytecode_cache=_TemplateCache(),
    )


class _TemplateCache(jinja2.FileSystemBytecodeCache):
    """Compiled templates, kept between runs. If the cache is damaged or full, they are compiled."""

    def __init__(self) -> None:
        super().__init__(str(cache_folder()), "%s.template")

    def get_bucket(
        self, environment: jinja2.Environment, name: str, filename: str | None, source: str
    ) -> Bucket:
        return super().get_bucket(environment, name, filename, f"{source}{_stamp(environment)}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@functools.cache
def _stamp(environment: jinja2.Environment) -> list[int]:
    """Compiling bakes in the settings above, and the results of filters on constants."""
    functions = filter(inspect.isfunction, environment.filters.values())
    paths = map(Path, sorted({__file__, *map(inspect.getfile, functions)}))
    return [path.stat().st_mtime_ns for path in paths if path.exists()]


_environment = functools.cache(new_environment)
