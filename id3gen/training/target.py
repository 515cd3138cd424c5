"""Noting in a trained model what it is for: its board, compiler, flags and calls."""

from id3gen.device.options import TargetOptions
from id3gen.device.target import calls_for, to_remember
from id3gen.model.model import Model


def note_target(model: Model, options: TargetOptions, ram: int | None) -> None:
    """`ram` is the limit on a window's state. With nothing given, nothing is noted."""
    if calls := calls_for(options.calls):
        # Imported late, so that plain training does not load Jinja and the ELF reader.
        from id3gen.codegen.c.header import render_header
        from id3gen.device.toolchain.footprint import check_calls

        check_calls(calls, render_header(model, "model"), "model")
    given = options.board, options.cc, options.cflags, options.calls, ram
    if any(each is not None for each in given):
        model.about["target"] = to_remember(options, calls, ram)
