"""Running clang on a user's C file, for one target whatever the host is."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.formats.options import FileOptions, path_list, setting_table
from gatewright.runtime.budget import Budget
from gatewright.runtime.clang import preprocessor_flags, run_zig
from gatewright.runtime.files import MEGABYTE, FilePath, read_text

MAX_FILE_BYTES = 16 * MEGABYTE
_LANGUAGE = ("clang", "-xc", "--target=thumbv7em-none-eabi", "-mfloat-abi=soft", "-O1", "-Wno-everything")
# Clang would ignore this extension of GCC, which changes the order of bytes.
_REFUSED = "#pragma GCC poison scalar_storage_order __scalar_storage_order__\n"
#: With -O1 and no passes, clang marks lifetimes and keeps inline functions, but changes nothing.
UNOPTIMISED = ("-S", "-emit-llvm", "-g", "-Xclang", "-disable-llvm-passes", "-femit-all-decls")


def run_clang(path: FilePath, flags: Sequence[str], options: FileOptions, budget: Budget) -> str:
    """Clang gets a copy in UTF-8, whose lines keep the name of the original."""
    folders, macros = path_list(options.get("include")), setting_table(options.get("define"), "--define")
    name = "".join(f"\\{byte:03o}" for byte in bytes(Path(path).resolve()))
    with TemporaryDirectory() as folder:
        copy = Path(folder, "source")
        copy.write_text(f'{_REFUSED}#line 1 "{name}"\n{read_text(path, MAX_FILE_BYTES)}\n', encoding="utf-8")
        arguments = [
            *_LANGUAGE,
            *flags,
            *preprocessor_flags(path, folders, macros),
            "-fdebug-compilation-dir=/",
        ]
        return run_zig([*arguments, str(copy), "-o", "-"], path, budget)
