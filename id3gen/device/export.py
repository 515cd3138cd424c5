"""Writing the harness into a user's project, where it checks the code that the project builds."""

from pathlib import Path

from id3gen.common import outputs
from id3gen.common.errors import InputError
from id3gen.common.files import write_together
from id3gen.device.link.protocol import MAX_MODELS
from id3gen.device.options import FlashOptions
from id3gen.device.toolchain import harness
from id3gen.device.toolchain.harness import MAIN_FILE, SUBJECT_FILE, WHOLE_INTERFACE, Header
from id3gen.device.toolchain.sketches import sketch_sources
from id3gen.model.model import Model


def export_harness(
    model: Model, header: Header, folder: Path, options: FlashOptions, force: bool
) -> str:
    """Add the model to the harness in `folder`, and say what to do with that."""
    if options.port or options.fqbn:
        raise InputError("--export flashes nothing, so leave out --port and --fqbn.")
    if not header.paths:
        raise InputError(
            "--export checks the code that you ship, so name that with --code PATH. If you have "
            "none yet, write it with `id3gen generate`."
        )
    prefixes = {header.prefix, *_exported_prefixes(folder)}
    if len(prefixes) > MAX_MODELS:
        raise InputError(f"{folder} has {MAX_MODELS} models, which is all that one line can serve.")
    sources = harness.shared_sources(prefixes)
    if options.sketch:
        include, links, advice = _sketch_links(header)
        sources |= links | harness.firmware_files(MAIN_FILE)
        sources = sketch_sources(sources, folder.resolve().name)
    else:
        include = _includable(header.paths[0].name)
        sources |= harness.firmware_files("id3gen_port.h", "ports/id3gen_unmeasured.h")
        sources["id3gen_unmeasured.c"] = sources.pop("id3gen_unmeasured.h")
        advice = (
            f"Build its .c files into your firmware, with {include} on the include path, and poll "
            "it from your main loop: see id3gen_harness.h."
        )
    sources |= harness.subject_source(model, header, include, None, None, WHOLE_INTERFACE)
    for name in sources:
        outputs.check_output(folder / name, outputs.HARNESS, *header.paths, force=force)
    write_together({folder / name: outputs.HARNESS_MARK + text for name, text in sources.items()})
    return f"Wrote the harness for {', '.join(sorted(prefixes))} to {folder}. {advice}"


def _exported_prefixes(folder: Path) -> list[str]:
    before, after = SUBJECT_FILE.split("{}")
    files = folder.glob(SUBJECT_FILE.format("*"))
    own = (file.name for file in files if not outputs.is_foreign(file, outputs.HARNESS))
    prefixes = (name.removeprefix(before).removesuffix(after) for name in own)
    return [prefix for prefix in prefixes if prefix.isidentifier()]


def _sketch_links(header: Header) -> tuple[str, dict[str, str], str]:
    """How a sketch includes the header, the files that bring in the rest, and advice.

    Arduino builds a copy of the sketch elsewhere, so a relative path would lead nowhere.
    """
    path, *sources = (path.resolve() for path in header.paths)
    advice = "Open it in the Arduino IDE and upload it."
    if (path.parent.parent / "library.properties").is_file():
        return _includable(path.name), {}, f"Install the library {path.parent.parent}. {advice}"
    if sources and sources[0].parent != path.parent:
        raise InputError(
            "a sketch cannot build a CMake component. Leave out --sketch, or generate the code "
            "with --format arduino."
        )
    links = {
        f"id3gen_code_{header.prefix}.c": f'#include "{_includable(source.as_posix())}"\n'
        for source in sources
    }
    return _includable(path.as_posix()), links, advice


def _includable(name: str) -> str:
    if not name.isprintable() or set(name) & set('"\\') or "??" in name:
        raise InputError(f"C cannot include a file named {name!r}. Rename it.")
    return name
