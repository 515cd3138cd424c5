"""Formats that are recognised but not read, so that a refusal can name them."""

from typing import NamedTuple


class ForeignFormat(NamedTuple):
    name: str
    signature: bytes  # a regular expression for the start of the file
    suffixes: tuple[str, ...]
    advice: str = "Save the table as CSV."

    @property
    def refusal(self) -> str:
        return f"{self.name} is not read. {self.advice}"


_UNPACK, _CONVERT = "Unpack it first.", "Convert it to WAV."
_EXPORT_AGAIN = "Export it again, as zipped CSV."
FOREIGN_FORMATS = (
    ForeignFormat(
        "Sensor Logger's JSON", rb'\s*\[\s*{[^}]*"seconds_elapsed"\s*:', (), _EXPORT_AGAIN
    ),
    ForeignFormat("JSON", rb'\s*(\[\s*)?{\s*"', (".json", ".jsonl")),
    ForeignFormat(
        "phyphox's saved state", rb"\s*(<\?xml[^>]*>\s*)?<phyphox", (".phyphox",), _EXPORT_AGAIN
    ),
    ForeignFormat("XML or HTML", rb"(?i:\s*<(\?xml|!doctype|html))", (".xml", ".kml", ".gpx")),
    ForeignFormat("SQLite", rb"SQLite format 3\0", (".sqlite", ".db")),
    ForeignFormat("MATLAB's MAT", rb"MATLAB \d\.\d MAT-file", (".mat",)),
    ForeignFormat("HDF5", rb"\x89HDF\r\n", (".h5", ".hdf5")),
    ForeignFormat("NumPy's format", rb"\x93NUMPY", (".npy", ".npz"), "Pass the array in Python."),
    ForeignFormat("A pickle", rb"\x80[\x02-\x05][\x95c(\]}]", (".pkl", ".pickle")),
    ForeignFormat("Feather", rb"ARROW1\0", (".feather", ".arrow"), "Save it as Parquet."),
    ForeignFormat("LabVIEW's TDMS", rb"TDSm.\0", (".tdms",)),
    ForeignFormat("A ROS bag", rb"#ROSBAG V|\x89MCAP", (".bag", ".mcap")),
    ForeignFormat("EDF", rb"0 {7}.{160}\d\d\.\d\d\.\d{4}\.", (".edf",)),
    ForeignFormat("PDF", rb"%PDF-", ()),
    ForeignFormat("An image", rb"\x89PNG|\xff\xd8\xff", (".png", ".jpg"), "Give sensor readings."),
    ForeignFormat("FLAC", rb"fLaC[\0\x80]", (".flac",), _CONVERT),
    ForeignFormat("Ogg", rb"OggS\0", (".ogg", ".opus"), _CONVERT),
    ForeignFormat("MP3", rb"ID3[\x02-\x04]\0|\xff[\xfb\xf3][\x10-\xef].\0\0", (".mp3",), _CONVERT),
    ForeignFormat("MP4 or M4A", rb"\0...ftyp", (".m4a", ".mp4"), _CONVERT),
    ForeignFormat("7-Zip", rb"7z\xbc\xaf", (".7z",), _UNPACK),
    ForeignFormat("RAR", rb"Rar!\x1a", (".rar",), _UNPACK),
    ForeignFormat("A tar file", rb".{257}ustar[\0 ]", (".tar", ".tgz"), _UNPACK),
    ForeignFormat("bzip2", rb"BZh\d1AY&SY", (".bz2",), _UNPACK),
    ForeignFormat("xz", rb"\xfd7zXZ\0", (".xz",), _UNPACK),
    ForeignFormat("Zstandard", rb"\x28\xb5\x2f\xfd", (".zst",), _UNPACK),
)
