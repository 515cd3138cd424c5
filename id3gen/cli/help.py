"""How `--help` arranges a command's options: the usual ones first, and the rest by subject."""

from typing import Any

from typer.core import TyperCommand

LEADING_HEADING = "Options"

# What most users of each command need, in the order shown. A flag of no subject follows them.
LEADING = {
    "run": "output label board flash window task",
    "train": "output label board flash window task algorithm",
    "tune": "output label algorithm grid trials",
    "import": "output label classes type",
    "generate": "output format name optimize",
    "verify": "board port code",
    "evaluate": "label normal weight min_score",
    "report": "output board",
}

SUBJECTS = {
    "Columns and classes": "label label_from task drop keep type spellings weight like classes",
    "Raw samples and events": "window hop rate smooth features sensors events background "
    "features_of",
    "Anomalies and unknown input": "normal false_alarms unknown",
    "Size of the imported model": "iterations leaf_bits",
    "Budget": "flash cycles ram min_score worst_case",
    "Your build": "board cc cflags calls optimize portable sketch counts",
    "The device": "emulator baud vectors",
    "Scoring": "holdout folds split group metric class_weight",
    "Trees and forests": "algorithm trees max_depth max_leaves prune min_samples_leaf "
    "min_samples_split min_weight_fraction_leaf max_features criterion",
    "For one algorithm": "learning_rate l2 bins binning min_gain gain_ratio confidence "
    "subtree_raising alpha surrogates",
    "Reading the file (detected unless given)": "missing header skip separator decimal encoding "
    "sheet",
    "General": "check json junit seed jobs force help",
}
# A command with no more options than this lists them under one heading.
FEW_OPTIONS = 11


class SectionedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments: dict[str, tuple[str, str]] = {}
        options: dict[str, tuple[str, str]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                is_option = parameter.param_type_name == "option"
                (options if is_option else arguments)[str(parameter.name)] = record
        sections = {"Arguments": list(arguments), **arrange(str(self.name), list(options))}
        records = arguments | options
        for heading, names in sections.items():
            if names:
                with formatter.section(heading):
                    formatter.write_dl([records[name] for name in names])


def arrange(command: str, options: list[str]) -> dict[str, list[str]]:
    """The names of a command's options, under their headings."""
    leading = LEADING.get(command, "").split()
    rest = [name for name in options if name not in leading]
    if len(options) <= FEW_OPTIONS:
        return {LEADING_HEADING: leading + rest}
    by_subject = {
        subject: [name for name in names.split() if name in rest]
        for subject, names in SUBJECTS.items()
    }
    placed = {name for names in by_subject.values() for name in names}
    return {LEADING_HEADING: leading + [name for name in rest if name not in placed], **by_subject}
