"""`id3gen train`."""

from typing import Any

from id3gen.cli.flags import DataPath, ForceFlag, with_options
from id3gen.cli.training import DEFAULT_MODEL, TRAIN_GROUPS, ModelOutput, save_and_summarize
from id3gen.common import outputs


@with_options(*TRAIN_GROUPS)
def command(
    data: DataPath, output: ModelOutput = DEFAULT_MODEL, force: ForceFlag = False, **options: Any
) -> None:
    """Train a model, print it with its held-out score, and save it.

    \b
    id3gen train readings.csv --label fault
    id3gen train readings.csv --flash 2048 --board uno
    id3gen train samples.csv --window 1.5s
    """
    from id3gen.training.train import read_and_train

    outputs.check_output(output, outputs.MODEL, data, force=force)
    save_and_summarize(*read_and_train(data, None, options), output, force)
