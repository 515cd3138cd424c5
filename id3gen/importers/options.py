"""Options of conversion and import."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.data.options import FileOptions


class ImportOptions(FileOptions, frozen=True, kw_only=True):
    """What a model's own file leaves unsaid. The inherited options are for the sample rows."""

    label: Annotated[
        str | None, Meta(title="NAME", description="The name of what the model predicts.")
    ] = None
    classes: Annotated[
        tuple[str | int, ...],
        Meta(title="A,B,...", description="Names for the classes, in the model's order."),
    ] = ()
    categories: Annotated[
        tuple[str, ...],
        Meta(
            title="COL=A,B,...",
            description="A column's categories in the order of their codes, if the model does not "
            "say. May be repeated.",
        ),
    ] = ()
    type: Annotated[
        tuple[str, ...] | dict[str, str],
        Meta(
            title="[COL=]TYPE",
            description="The device type of a feature, or of every numeric one: int8, uint8, "
            "int16, uint16, int32, uint32 or float. May be repeated.",
        ),
    ] = ()
    features_of: Annotated[
        str | None,
        Meta(
            title="MODEL",
            description="A window model to whose features the source was fitted. The result takes "
            "its raw samples, and so does the sample.",
        ),
    ] = None
    iterations: (
        Annotated[int, Meta(ge=1, description="Boosting rounds to keep; else the best, or all.")]
        | None
    ) = None
    leaf_bits: Annotated[
        Literal[4, 6, 8, 10, 12, 16, 20, 24] | None,
        Meta(description="The width of leaf values; else the narrowest that is safe."),
    ] = None
