"""`id3gen run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from id3gen.cli.flags import DataPath, ForceFlag, with_options
from id3gen.cli.terminal import say
from id3gen.cli.training import TRAIN_GROUPS, save_and_summarize
from id3gen.codegen.options import CodeOptions
from id3gen.common import outputs
from id3gen.common.errors import Id3genError
from id3gen.common.files import write_atomically
from id3gen.common.options import parse_options
from id3gen.data.options import FileOptions
from id3gen.device.verify.options import VerifyOptions

Folder = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FOLDER", help="For the model, header and report."),
]
Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="Of the files and in C. By default the table's."),
]
Emulator = Annotated[
    str | None,
    typer.Option(metavar="unicorn|qemu|simavr", help="By default the board's first installed."),
]


@with_options(*TRAIN_GROUPS, CodeOptions)
def command(
    data: DataPath,
    output: Folder = Path("id3gen-out"),
    name: Name = None,
    emulator: Emulator = None,
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Train, generate C, and verify it on an emulated board."""
    from id3gen.codegen.output import check_replacing
    from id3gen.common.threads import thread_pool
    from id3gen.device.boards import get_board
    from id3gen.device.emulators.registry import EMULATORS, choose_emulator
    from id3gen.device.generate import generate
    from id3gen.device.verify.verification import compare
    from id3gen.report.html.device_check import no_verdict
    from id3gen.report.html.evidence import Evidence
    from id3gen.report.html.page import page_of
    from id3gen.training.train import read_and_train

    stem = name or ("model" if data == "-" else Path(data).resolve().stem)
    model_file, header, page = (output / f"{stem}.{kind}" for kind in ("json", "h", "html"))
    kinds = {model_file: outputs.MODEL, header: outputs.C_CODE, page: outputs.REPORT}
    for file, kind in kinds.items():
        outputs.check_output(file, kind, data, force=force)
    optimize = options.pop("optimize")
    device = {key: options[key] for key in ("board", "cc", "cflags")}
    device |= {"emulator": emulator, "optimize": optimize}
    (verify_options,) = parse_options(device, VerifyOptions)
    # An emulator that cannot run should not cost a training run.
    emulator = choose_emulator(get_board(verify_options.board), verify_options.emulator)

    with thread_pool(1) as pool:
        pool.submit(EMULATORS[emulator].prepare)  # If it fails, verifying tries again and says why.
        model, dataset = read_and_train(data, None, options)
    if not force:
        check_replacing(header, model)
    save_and_summarize(model, dataset, model_file, force)
    generate(model_file, header, optimize=optimize or "size", force=force)
    try:
        verdict = compare(model, dataset, verify_options, FileOptions())
    except Id3genError as error:  # A model that does not fit is the one to look into.
        write_atomically(page, page_of(Evidence(model, dataset, None, no_verdict(error))))
        raise
    write_atomically(page, page_of(Evidence(model, dataset, verdict)))
    say(f"\n{verdict}")
    if not verdict.ok:
        raise typer.Exit(1)
