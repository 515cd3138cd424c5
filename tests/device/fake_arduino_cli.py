"""Stands in for arduino-cli, which Debian does not package.

It takes only flags that arduino-cli 1.x declares, and does their work with Debian's
arduino-builder, from which arduino-cli's own builder descends, and with avrdude.
"""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
commands = parser.add_subparsers(dest="command", required=True)
compiling, uploading = commands.add_parser("compile"), commands.add_parser("upload")
compiling.add_argument("--build-path", required=True)
compiling.add_argument("--build-property", action="append", default=[])
compiling.add_argument("--library", action="append", default=[])
compiling.add_argument("--show-properties", action="store_true")
uploading.add_argument("--port", required=True)
uploading.add_argument("--input-dir", required=True)
uploading.add_argument("--verify", action="store_true")
for command in (compiling, uploading):
    command.add_argument("--fqbn", required=True)
    command.add_argument("sketch", type=Path)
given = parser.parse_args()
main_file = given.sketch / f"{given.sketch.name}.ino"

if given.command == "upload":
    image = f"flash:w:{given.input_dir}/{main_file.name}.hex:i"
    avrdude = ["avrdude", "-qq", "-patmega328p", "-carduino", "-b115200", "-D", "-xattempts=2"]
    status = subprocess.call([*avrdude, "-P", given.port, "-U", image])
    print(f"New upload port: {given.port} (serial)")
    sys.exit(status)

builder = ["arduino-builder", "-dump-prefs" if given.show_properties else "-compile"]
builder += ["-hardware=/usr/share/arduino-builder", "-hardware=/usr/share/arduino/hardware"]
builder += ["-tools=/usr/share/arduino-builder", f"-fqbn={given.fqbn}"]
builder += ["-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
builder += [f"-prefs={setting}" for setting in given.build_property]
builder += [f"-libraries={Path(library).parent}" for library in given.library]
sys.exit(subprocess.call([*builder, f"-build-path={given.build_path}", main_file]))
