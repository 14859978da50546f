"""Clang and the linker, as the package ziglang ships them. No other module starts these tools."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath
from gatewright.runtime.tools import run_tool

_TIMEOUT_SECONDS = 300
_ERROR = re.compile(r"^(?:(.*?):(\d+):\d+: |.*?)error: (.*)", re.MULTILINE)
#: The compiler's own headers, and those of a C library for 32-bit processors.
_HEADERS = ("include", "libc/include/arm-linux-musl", "libc/include/generic-musl")
#: Zig's copy of the C++ library has no settings of its own.
_CPP_SETTINGS = (
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "-D_LIBCPP_HAS_LOCALIZATION=1",
    "-D_LIBCPP_HAS_MUSL_LIBC=1",
    "-D_GNU_SOURCE",
)


def _zig_folder() -> Path:
    spec = find_spec("ziglang")
    assert spec is not None
    return Path(str(spec.origin)).parent


def preprocessor_flags(
    source: FilePath, include: Iterable[FilePath] = (), define: Mapping[str, str] | None = None
) -> list[str]:
    """Headers come from beside the source, from ``include`` and from ziglang, and never from the host."""
    flags = ["-nostdinc", *(f"-D{name}={value}" for name, value in (define or {}).items())]
    # As for a compiler, a link takes its headers from its own folder.
    flags += [f"-I{Path(folder).absolute()}" for folder in (*include, Path(source).absolute().parent)]
    return flags + [f"-isystem{_zig_folder() / 'lib' / folder}" for folder in _HEADERS]


def cpp_flags() -> list[str]:
    """What makes the source C++. These go before `preprocessor_flags`, whose headers they wrap."""
    return ["-xc++", "-std=c++20", *_CPP_SETTINGS, f"-isystem{_zig_folder() / 'lib/libcxx/include'}"]


def run_zig(arguments: Sequence[str], source: FilePath, budget: Budget) -> str:
    """What ``clang`` or ``ld.lld`` prints. Its first error becomes an `InputError` with the file and line."""
    finished = run_tool([str(_zig_folder() / "zig"), *arguments], None, budget, _TIMEOUT_SECONDS)
    if finished.status and (error_line := _ERROR.search(finished.output)):
        file, line, cause = error_line.groups()
        raise InputError(cause, shown_path(file, source), int(line or 0) or None)
    return finished.checked(arguments[0])


def shown_path(reported: str | None, source: FilePath) -> FilePath:
    """The source as the user named it, if that is the file that the compiler reports."""
    return source if not reported or Path(reported).resolve() == Path(source).resolve() else reported
