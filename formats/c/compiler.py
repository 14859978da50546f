"""Running clang on a user's C file, for one target whatever the host is."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.formats.options import FileOptions, path_list, setting_table
from gatewright.runtime.budget import Budget
from gatewright.runtime.clang import preprocessor_flags, run_zig
from gatewright.runtime.files import MEGABYTE, FilePath, in_real_folder, read_text

MAX_FILE_BYTES = 16 * MEGABYTE
_LANGUAGE = ("clang", "-xc", "--target=thumbv7em-none-eabi", "-mfloat-abi=soft", "-O1", "-Wno-everything")
# Clang would ignore this extension of GCC, which changes the order of bytes.
_REFUSED = "#pragma GCC poison scalar_storage_order __scalar_storage_order__\n"
#: With -O1 and no passes, clang marks lifetimes and keeps inline functions, but changes nothing.
UNOPTIMISED = ("-S", "-emit-llvm", "-g", "-Xclang", "-disable-llvm-passes", "-femit-all-decls")


def run_clang(path: FilePath, flags: Sequence[str], options: FileOptions, budget: Budget) -> str:
    """Clang sees the file at its own path, since that decides which headers it finds."""
    folders, macros = path_list(options.get("include")), setting_table(options.get("define"), "--define")
    with TemporaryDirectory() as folder:
        (refused := Path(folder, "refused.h")).write_text(_REFUSED, encoding="utf-8")
        # Clang gets the text as it is decoded here, through a virtual file system.
        (copy := Path(folder, "source")).write_text(f"{read_text(path, MAX_FILE_BYTES)}\n", encoding="utf-8")
        source = str(copy if path == "-" else in_real_folder(path))
        entry = {"type": "file", "name": source, "external-contents": str(copy)}
        layer = {"version": 0, "use-external-names": False, "roots": [entry]}
        (overlay := Path(folder, "overlay")).write_text(
            json.dumps(layer, ensure_ascii=False), encoding="utf-8"
        )
        arguments = [
            *_LANGUAGE,
            *flags,
            *preprocessor_flags(path, folders, macros),
            "-fdebug-compilation-dir=/",
        ]
        arguments += ["-include", str(refused), "-vfsoverlay", str(overlay)]
        return run_zig([*arguments, source, "-o", "-"], path, budget)
