"""The files, macros and parameters of a design, gathered from the options and from file lists."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gatewright.formats.options import ReadOptions, path_list, setting_table
from gatewright.formats.pasted import plain_source
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, FilePath, located, read_text

#: The limit of a file that is more than a plain netlist.
MAX_SOURCE_BYTES = 16 * MEGABYTE

_VHDL = (".vhd", ".vhdl")
_COMMENT = re.compile(r"/\*.*?\*/|(?<!\S)(?://|#)[^\n]*", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")
_MACRO = re.compile(r"`(?:define|undef)\s+(\w+)")
_NAME = re.compile(r"[A-Za-z_][\w$]*")


@dataclass
class Project:
    """Everything that a front end needs to read a design. The file ``main`` holds the top module."""

    main: Path
    top: str | None = None
    sources: list[Path] = field(default_factory=list)
    #: The sources that a file list puts after the main file. The others are read before it.
    after_main: list[Path] = field(default_factory=list)
    #: The sources that nothing puts before or after the main file.
    unordered: list[Path] = field(default_factory=list)
    #: The sources of ``-v``, which some simulators read in their place and others last.
    library_files: list[Path] = field(default_factory=list)
    vhdl_sources: list[Path] = field(default_factory=list)
    includes: list[Path] = field(default_factory=list)
    #: Folders in which a module that no source defines is looked for, by its name.
    module_folders: list[Path] = field(default_factory=list)
    module_suffixes: list[str] = field(default_factory=list)
    libraries: list[FilePath] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    #: Whether the wires that reach no output are read too.
    keep_unused: bool = False

    @classmethod
    def of(cls, path: FilePath, options: ReadOptions) -> "Project":
        project = cls(Path(path), options.get("top"), libraries=path_list(options.get("liberty")))
        project.keep_unused = options.get("keep_unused", False)
        for file_list in path_list(options.get("file_list")):
            project._read_list(Path(file_list), ())
        _refuse_effective_repeats(project.sources)
        listed = list(dict.fromkeys(source.resolve() for source in project.sources))
        project.sources += map(Path, path_list(options.get("sources")))
        project.includes += map(Path, path_list(options.get("include")))
        project.defines |= setting_table(options.get("define"), "--define")
        project.parameters |= setting_table(options.get("param"), "--param")
        for name, value in [*project.defines.items(), *project.parameters.items()]:
            if not _NAME.fullmatch(name) or not value.isprintable():
                raise InputError(f"{name}={value} is not a name with a value on one line")
        for folder in project.includes:
            if not folder.is_dir():
                raise InputError("is not a folder, so nothing can be included from it", folder)
        distinct = {source.resolve(): source for source in project.sources}
        others = [source for place, source in distinct.items() if place != project.main.resolve()]
        project.sources = [source for source in others if source.suffix.lower() not in _VHDL]
        project.vhdl_sources = [source for source in others if source.suffix.lower() in _VHDL]
        main = project.main.resolve()
        place = listed.index(main) if main in listed else 0
        before, after = set(listed[:place]), set(listed[place:] if main in listed else ())
        project.after_main = [source for source in project.sources if source.resolve() in after]
        project.unordered = [source for source in project.sources if source.resolve() not in before | after]
        return project

    @property
    def verilog_files(self) -> list[Path]:
        """In the order of reading, which decides where each macro holds."""
        later = set(self.after_main)
        return [*(source for source in self.sources if source not in later), self.main, *self.after_main]

    def module_file(self, name: str) -> Path | None:
        """The file of a module in the first module folder that has one."""
        for folder in self.module_folders:
            paths = [
                folder / f"{name}{suffix}" for suffix in dict.fromkeys(self.module_suffixes or (".sv", ".v"))
            ]
            if len(found := [path for path in paths if path.is_file()]) > 1:
                raise InputError(
                    f"module {name} may be in {found[0]} or in {found[1]}; list the one that is meant"
                )
            if found:
                return found[0]
        return None

    def _read_list(self, path: Path, outer: tuple[Path, ...]) -> None:
        if path.resolve() in outer:
            raise InputError("is a file list that includes itself", path)
        words = _words(path)
        for line, word in words:
            with located(path, line):
                option, value = _option(word)
                if option in ("-f", "-F", "-v", "-y", "-I", "-D") and not value:
                    value = next(words, (0, ""))[1]
                if option in ("-f", "-F"):
                    self._read_list(_listed(value, path), (*outer, path.resolve()))
                elif option in ("", "-v"):
                    self.sources.append(_listed(value, path))
                    self.library_files += self.sources[-1:] if option else []
                elif option == "+libext+":
                    self.module_suffixes += _parts(option, value)
                elif option == "-y":
                    self.module_folders.append(_listed(value, path))
                elif option in ("+incdir+", "-I"):
                    self.includes += [_listed(part, path) for part in _parts(option, value)]
                elif option in ("+define+", "-D"):
                    self.defines |= setting_table(_parts(option, value), option)
                elif option not in ("-sv", "-sverilog"):
                    raise InputError(f"the option {word} is not one that a file list may have here")


def _refuse_effective_repeats(sources: Sequence[Path]) -> None:
    """A file is read once, which is wrong only if it is listed again to restore a macro."""
    first_places: dict[Path, int] = {}
    for place, source in enumerate(sources):
        first = first_places.setdefault(source.resolve(), place)
        if first < place and (macros := set(_MACRO.findall(source_text(source)))):
            for other in (each for each in sources[first:place] if each.resolve() != source.resolve()):
                if "`undefineall" in (text := source_text(other)) or macros & set(_MACRO.findall(text)):
                    raise InputError(f"is listed twice, and {other} changes its macros in between", source)


def choose_top(given: str | None, defined: Collection[str], roots: Sequence[str]) -> str:
    """The module that the user names, or else the only one of the ``roots``.

    ``defined`` has only the modules of the main file. With a top from a source, a verdict would not be about
    that file.
    """
    if given is not None and given not in defined:
        others = f" in this file, which has {', '.join(roots[:12])}; each operand may have its own --top A,B"
        raise InputError(f"there is no module {given}{others * bool(roots)}")
    if given is None and not roots:
        raise InputError("holds no module that could be the top one; if there is one, name it with --top")
    if given is None and len(roots) > 1:
        raise InputError(f"any of the modules {', '.join(roots[:12])} could be the top; choose with --top")
    return given or roots[0]


def source_text(path: Path, errors: str = "backslashreplace") -> str:
    return plain_source(read_text(path, MAX_SOURCE_BYTES, errors), keeps_strings=True)


def _words(path: Path) -> Iterator[tuple[int, str]]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source_text(path))
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if re.search(r'(?:\+define\+|-D)[^\s"]*=\\?"', line):
                raise ValueError(
                    "simulators differ on the quotes of a macro in a list; give it with --define"
                )
            # A list that was written on Windows has backslashes in its paths.
            words = shlex.split(re.sub(r"'", r"\\'", line.replace("\\", "/")))
            yield from ((number, _VARIABLE.sub(_variable, word)) for word in words)
        except ValueError as error:
            raise InputError(getattr(error, "cause", str(error)), path, number) from error


def _variable(found: re.Match[str]) -> str:
    if (name := found[1] or found[2] or found[3]) not in os.environ:
        raise InputError(f"the environment variable {name} is not set")
    return os.environ[name]


def _option(word: str) -> tuple[str, str]:
    found = re.match(r"\+\w+\+|-[ID]|[-+].*|", word)
    return (found[0], word[found.end() :]) if found else ("", word)


def _parts(option: str, value: str) -> list[str]:
    return list(filter(None, value.split("+"))) if option[0] == "+" else [value]


def _listed(name: str, file_list: Path) -> Path:
    """Tools take a listed path from the list's folder or from the current one, so either will do."""
    found = {path.resolve(): path for path in (Path(name), file_list.parent / name) if name and path.exists()}
    if len(found) != 1:
        places = "both beside the list and in the current folder" if found else "not found"
        raise InputError(f"'{name}' is {places}")
    return found.popitem()[1]
