"""Reading users' files, and writing ours so that a failure never leaves half of one."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from weakref import WeakKeyDictionary

from gatewright.runtime.errors import InputError

FilePath = str | os.PathLike[str]
MEGABYTE = 1 << 20

_MOST_PIPED_BYTES = 64 * MEGABYTE
_ALREADY_READ: WeakKeyDictionary[object, bytes] = WeakKeyDictionary()


def is_file(path: FilePath) -> bool:
    """Tell whether the path names a file, a pipe or a device.

    Unlike the methods of `Path`, this accepts a text that is too long for a file name, such as a table.
    """
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112


def read_bytes(path: FilePath, limit: int) -> bytes:
    """Return the content of a file, or of standard input for ``-``.

    Raises
    ------
    InputError
        If it cannot be read, or has more than ``limit`` bytes.
    """
    try:
        if path == "-":
            limit = min(limit, _MOST_PIPED_BYTES)
            content: bytes | None = _standard_input()
        else:
            with Path(path).open("rb") as stream:
                content = stream.read(limit + 1) if Path(path).stat().st_size <= limit else None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    if content is None or len(content) > limit:
        raise InputError(f"is larger than the limit of {limit / MEGABYTE:g} MB", path)
    return content


def _standard_input() -> bytes:
    """Return standard input. It is kept, since it is read twice: to tell what it holds, and to parse it."""
    content = _ALREADY_READ.get(sys.stdin)
    if content is None:
        content = _ALREADY_READ[sys.stdin] = sys.stdin.buffer.read(_MOST_PIPED_BYTES + 1)
    return content


def read_text(path: FilePath, limit: int, errors: str = "backslashreplace") -> str:
    """Return a UTF-8 file with Unix line ends. By default a stray byte, as in a comment, becomes an escape.

    Raises
    ------
    InputError
        If `read_bytes` refuses the file, or it holds NUL bytes.
    """
    text = read_bytes(path, limit).decode("utf-8-sig", errors)
    if "\0" in text:
        raise InputError("is not UTF-8 text: it holds NUL bytes, as UTF-16 and binary files do", path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def in_real_folder(path: FilePath) -> Path:
    """Resolve the folder but not the file, since a link to a source takes the headers beside itself."""
    return Path(path).absolute().parent.resolve() / Path(path).name


@contextmanager
def located(path: FilePath | None, line: int | None = None) -> Iterator[None]:
    """Name the file, and the line if given, in any `InputError` that does not yet name a file."""
    try:
        yield
    except InputError as error:
        if error.file is None:
            error.file, error.line = path, error.line or line
        raise


def check_writable(path: FilePath) -> None:
    """Raise `InputError` for a path that cannot be written, so that no long search is done in vain."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError("cannot be written: it is a folder", path)
    if not target.parent.is_dir():
        raise InputError("cannot be written: its folder does not exist", path)
    if not _is_stream(path) and not os.access(target.parent, os.W_OK):
        raise InputError("cannot be written: its folder is read-only", path)


@contextmanager
def atomic_output(path: FilePath) -> Iterator[BinaryIO]:
    """Provide a stream whose content replaces ``path`` only if the block ends without an error.

    Raises
    ------
    InputError
        If the file cannot be written.
    """
    target = Path(path).resolve()
    draft = _hidden_beside(target)
    try:
        if _is_stream(path):
            with Path(path).open("wb") as stream:
                yield stream
            return
        with _synced(draft) as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_atomically(path: FilePath, content: str | bytes) -> None:
    with atomic_output(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def check_folder_writable(folder: FilePath) -> None:
    """Do as `check_writable` does, for a folder that may not exist yet."""
    path = Path(folder).resolve()
    existing = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    if not existing.is_dir():
        raise InputError(f"cannot be written: {existing.name} is not a folder", folder)
    if not os.access(existing, os.W_OK):
        raise InputError("cannot be written: the folder is read-only", folder)


def write_together(contents: Mapping[Path, str]) -> None:
    """Replace all the files or none, and make their folders.

    The last file is removed first and put in place last. If the process is killed in between, that file is
    missing, which shows that the others may not belong together.

    Raises
    ------
    InputError
        If a file cannot be written.
    """
    targets = {path: path.resolve() for path in contents if not _is_stream(path)}
    drafts, olds = ({path: _hidden_beside(target) for path, target in targets.items()} for _ in range(2))
    path = None
    try:
        with ExitStack() as undo:
            for path, text in contents.items():
                _make_folder(path.resolve().parent, undo)
                check_writable(path)
                if path not in targets:
                    write_atomically(path, text)
                    continue
                undo.callback(drafts[path].unlink, missing_ok=True)
                with _synced(drafts[path]) as stream:
                    stream.write(text.encode())
            for path in filter(Path.exists, reversed(targets)):
                shutil.copymode(path, drafts[path])
                undo.callback(_put_back, olds[path], targets[path])
                targets[path].replace(olds[path])
            for path, target in targets.items():
                undo.callback(target.unlink, missing_ok=True)
                drafts[path].replace(target)
            undo.pop_all()
        for old in olds.values():
            old.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a file or folder against other processes. On a system without locks, this does nothing."""
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def folder_held(folder: FilePath) -> Iterator[None]:
    """Make a folder and lock it, to update a file there. After an error, a new folder is removed."""
    with ExitStack() as undo:
        try:
            _make_folder(Path(folder).resolve(), undo)
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", folder) from error
        with locked(Path(folder)):
            yield
        undo.pop_all()


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for missing in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
        missing.mkdir(exist_ok=True)
        undo.callback(_remove_if_empty, missing)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _put_back(old: Path, target: Path) -> None:
    if old.exists():
        old.replace(target)


@contextmanager
def _synced(draft: Path) -> Iterator[BinaryIO]:
    """Provide a new file whose content is on the disk when the block ends, so that it can replace another."""
    with draft.open("xb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def _hidden_beside(target: Path) -> Path:
    return target.with_name(f".{os.urandom(6).hex()}.part")


def _is_stream(path: FilePath) -> bool:
    """Tell whether the path is a device or a pipe, such as /dev/null, which must never be replaced."""
    return Path(path).is_char_device() or Path(path).is_fifo()
