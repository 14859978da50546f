"""Parsing and elaborating a project with slang, as a simulator would see it."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path
from typing import Any

from pyslang import Bag, DiagnosticEngine, Diags, SourceLocation, SourceManager, ast, parsing, syntax

from gatewright.formats.hdl.cells import missing_modules
from gatewright.formats.hdl.front_ends import MAX_STEPS, OLD_KEYWORDS, Script
from gatewright.formats.hdl.project import Project, choose_top, source_text
from gatewright.formats.hdl.vhdl.mixed import entity_modules
from gatewright.formats.hdl.vhdl.modules import TRANSLATION, origin
from gatewright.formats.pasted import odd_character
from gatewright.model.circuit.netlist import CELL_WIRE
from gatewright.runtime.errors import InputError

_Kind = syntax.SyntaxKind
_DEFINITIONS = (_Kind.ModuleDeclaration, _Kind.InterfaceDeclaration, _Kind.ProgramDeclaration)
_SYSTEM_VERILOG = (".sv", ".svh")
_PROBE = "`ifdef SYNTHESIS\n;\n`endif\n"
_LENIENT = ast.CompilationFlags.AllowUseBeforeDeclare | ast.CompilationFlags.AllowHierarchicalConst
#: Simulators take these, and none changes what a design means.
_TOLERATED = (Diags.MissingTimeScale, Diags.IndexOOB, Diags.RangeOOB, Diags.RangeWidthOOB)


class Sources:
    """The parsed files of a project, with the cells that they use."""

    def __init__(self, project: Project) -> None:
        self._project = project
        #: Whether the user has defined SYNTHESIS, and so has chosen what a synthesis tool sees.
        self.as_synthesised = False
        self._files = {path: source_text(path) for path in project.verilog_files}
        self._old_keywords = False
        self._left_out: list[Path] = []
        self._parse_in_either_dialect()
        self._complete()
        self._top = self._find_top()
        self._refuse_open_order()
        self._refuse_open_includes()
        self._refuse_overridden_macros()
        self._refuse_outside_influence()
        entities = self._add_entities() if project.vhdl_sources else []
        from_library = missing_modules(self._used.keys() - self._defined.keys(), project.libraries)
        self._refuse_pins_by_position({name for name in from_library if not name.startswith("$")})
        cells = "".join(from_library.values())
        self.compilation = self._compile(cells)
        self._raise_first(self.compilation.getAllDiagnostics())
        self.script = Script(
            self._top,
            [port.name for port in self.top_instance().body.portList if port.name],
            [(path, self._is_old(path), text) for path, text in self._files.items()],
            cells,
            self._parameters,
            self.as_synthesised,
            self._left_out,
            entities,
        )

    def top_instance(self) -> Any:
        return self.compilation.getRoot().topInstances[0]

    def memory_file(self, name: str, location: SourceLocation) -> Path:
        """Simulators look in the current folder, and synthesis tools also beside the sources."""
        caller = Path(self.place(location)[0] or self._project.main)
        paths = [self._project.main.parent / name, caller.parent / name, Path(name)]
        found = list({source_text(path): path for path in paths if path.is_file()}.values())
        if len(found) > 1:
            raise InputError(f"'{name}' may be {found[0]} or {found[1]}, which differ", *self.place(location))
        return (found or paths)[0]

    def place(self, location: SourceLocation) -> tuple[str | None, int | None]:
        """The file, or None for the main one, and the line. A library's cell has neither."""
        location = self._manager.getFullyExpandedLoc(location)
        if not location or (path := self._buffers.get(location.buffer.id, "")) is None:
            return None, None
        if isinstance(path, Path) and path.name == TRANSLATION:
            return origin(self._files[path], self._manager.getLineNumber(location))
        file = path or self._manager.getFileName(location)
        return None if path == self._project.main else str(file), self._manager.getLineNumber(location)

    def is_translated(self, location: SourceLocation) -> bool:
        """Whether it is in the Verilog that stands for VHDL."""
        path = self._buffers.get(location.buffer.id)
        return path is not None and path.name == TRANSLATION

    def _is_old(self, path: Path) -> bool:
        return self._old_keywords and path.suffix.lower() not in _SYSTEM_VERILOG

    def _parse_in_either_dialect(self) -> None:
        """A .v file may use SystemVerilog, or use its keywords as names."""
        try:
            self._parse()
        except InputError as error:
            self._old_keywords = True
            try:
                self._parse()
            except InputError as second:
                raise max(error, second, key=lambda failure: failure.line or 0) from None

    def _tree_of(
        self, paths: Iterable[Path], manager: SourceManager, weak_macros: bool = False
    ) -> tuple[Any, list[Any]]:
        """The syntax tree of these files in this order and then of the probe, with the buffer of each.

        With ``weak_macros``, a file may define the user's macros again.
        """
        project = self._project
        preprocessor, lexer = parsing.PreprocessorOptions(), parsing.LexerOptions()
        preprocessor.predefines = [
            f"{name}={value}" for name, value in project.defines.items() if not weak_macros
        ]
        preprocessor.undefines = ["__slang__", "__slang_major__", "__slang_minor__"]
        preprocessor.additionalIncludePaths = [*project.includes, project.main.parent]
        if self.as_synthesised:
            region = syntax.CommentHandler(syntax.CommentHandler.Kind.TranslateOff, "translate_on")
            lexer.commentHandlers = {
                tool: {"translate_off": region} for tool in ("synopsys", "synthesis", "pragma")
            }
        buffers = [
            manager.assignText(
                str(path.absolute()), (OLD_KEYWORDS if self._is_old(path) else "{}").format(self._files[path])
            )
            for path in paths
        ]
        buffers.append(manager.assignText(_PROBE))
        macros = "".join(f"`define {name} {value}\n" for name, value in project.defines.items())
        first = [manager.assignText(macros)] if weak_macros else []
        return syntax.SyntaxTree.fromBuffers([*first, *buffers], manager, Bag([preprocessor, lexer])), buffers

    def _parse(self) -> None:
        self._manager = SourceManager()
        self._tree, (*buffers, probe) = self._tree_of(self._files, self._manager)
        self._buffers: dict[int, Path | None] = {
            buffer.id.id: path for buffer, path in zip(buffers, self._files)
        }
        last = list(self._members())[-1:]
        if not self.as_synthesised and last and last[0].getLastToken().location.buffer == probe.id:
            self.as_synthesised = True
            return self._parse()
        self._raise_first(self._tree.diagnostics)
        for buffer in self._manager.getAllBuffers():
            if self._manager.isFileLoc(start := SourceLocation(buffer, 0)) and CELL_WIRE in self._text(
                buffer
            ):
                raise InputError(f"the name {CELL_WIRE} is reserved", self.place(start)[0])
        return self._index()

    def _members(self) -> Any:
        return getattr(self._tree.root, "members", [self._tree.root])

    def _text(self, buffer: Any) -> str:
        try:
            return str(self._manager.getSourceText(buffer))
        except UnicodeDecodeError as error:
            return error.object.decode(errors="replace")

    def _index(self) -> None:
        """Note where each module is defined, and which are instantiated by another."""
        self._defined: dict[str, list[Any]] = {}
        self._used: Counter[str] = Counter()
        self._children: dict[str | None, list[str]] = {}
        for member in self._members():
            own = member.header.name.valueText if member.kind in _DEFINITIONS else None
            if own is not None:
                self._defined.setdefault(own, []).append(member)
            names: list[str] = []
            member.visit(
                lookup_table={
                    _Kind.HierarchyInstantiation: lambda use, names=names: names.append(use.type.valueText)
                }
            )
            self._used.update(name for name in names if name != own)
            self._children.setdefault(own, []).extend(names)

    def _complete(self) -> None:
        """Add files from the module folders, and leave out any that redefines a module of the main file."""
        while True:
            missing = sorted(self._used.keys() - self._defined.keys())
            candidates = filter(None, map(self._project.module_file, missing))
            found = next((path for path in candidates if path not in self._files), None)
            if found is not None:
                self._files[found] = source_text(found)
            elif (rival := self._rival_file()) is not None:
                self._left_out.append(rival)
                del self._files[rival]
            else:
                return
            self._parse()

    def _add_entities(self) -> list[tuple[str, dict[str, str]]]:
        """Add a file with a module for each VHDL entity that the Verilog instantiates, and list those."""
        missing: dict[str, set[str]] = {
            name: set() for name in sorted(self._used.keys() - self._defined.keys())
        }

        def note_names(use: Any) -> None:
            names = missing.get(use.type.valueText, set())
            kinds = (_Kind.NamedPortConnection, _Kind.NamedParamAssignment)
            use.visit(lookup_table=dict.fromkeys(kinds, lambda named: names.add(named.name.valueText)))

        self._tree.root.visit(lookup_table={_Kind.HierarchyInstantiation: note_names})
        text, entities = entity_modules(self._project, missing, self._compile)
        if text:
            self._files = {self._project.main.parent / TRANSLATION: text, **self._files}
            self._parse()
        return entities

    def _rival_file(self) -> Path | None:
        """The sources serve both operands of a comparison, so a netlist meets its own RTL among them."""
        for name, declarations in self._defined.items():
            if len(declarations) > 1:
                places = [self.place(declaration.header.name.location) for declaration in declarations]
                others = [Path(file) for file, _ in places if file is not None]
                if len(others) != len(places) - 1 or others[0] not in self._files:
                    raise InputError(f"module {name} is defined twice", *places[1])
                return others[0]
        return None

    def _find_top(self) -> str:
        own = [
            name
            for name, (declaration,) in self._defined.items()
            if declaration.kind is _Kind.ModuleDeclaration and self._is_in_main(declaration)
        ]
        # A project's file list may also hold the modules above the one that is meant.
        below = {child for name in own for child in self._reached_from(name)[1:]}
        # A translation from VHDL comes as a source, beside an empty main file.
        allowed = own if self._files[self._project.main].strip() else self._defined
        return choose_top(self._project.top, allowed, [name for name in own if name not in below])

    def _reached_from(self, top: str) -> list[str]:
        """The module, and then all that it instantiates at any depth."""
        design = [top]
        for name in design:
            design += set(self._children.get(name, ())) - set(design)
        return design

    def _refuse_open_order(self) -> None:
        """No module of the design may depend on an order of the files that is not stated."""
        project = self._project
        if self._sets_macros([project.main]) and (late := self._files.keys() & project.unordered):
            order = [path for path in self._files if path not in late]
            place = order.index(project.main) + 1
            order[place:place] = [path for path in self._files if path in late]
            # A source of macros is meant for the main file, so only the other modules count.
            for module in filterfalse(self._is_in_main, self._changed_modules(order)):
                cause = f"this module changes with the macros of {project.main}"
                raise InputError(
                    f"{cause}; give a --file-list of both in their order", *self._name_place(module)
                )
        if (late := self._files.keys() & project.library_files) and self._sets_macros(self._files):
            for module in self._changed_modules(sorted(self._files, key=late.__contains__)):
                cause = "this module changes if the files of -v are read last, as some simulators do"
                raise InputError(f"{cause}; list them without -v", *self._name_place(module))

    def _refuse_pins_by_position(self, cells: set[str]) -> None:
        """A library gives the pins of a cell in no order."""
        uses: list[Any] = []
        for name in self._defined.keys() & self._reached_from(self._top) if cells else ():
            self._defined[name][0].visit(lookup_table={_Kind.HierarchyInstantiation: uses.append})
        for use in (each for each in uses if each.type.valueText in cells):
            by_position: list[Any] = []
            use.visit(lookup_table={_Kind.OrderedPortConnection: by_position.append})
            if by_position:
                cause = (
                    f"the pins of {use.type.valueText} have no order; name them, or give its Verilog model"
                )
                raise InputError(cause, *self.place(use.sourceRange.start))

    def _sets_macros(self, paths: Iterable[Path]) -> bool:
        return any(re.search("`(?:define|undef|include)", self._files[path]) for path in paths)

    def _name_place(self, module: Any) -> tuple[str | None, int | None]:
        return self.place(module.header.name.location)

    def _changed_modules(self, order: list[Path]) -> list[Any]:
        """The modules of the design that have other tokens if the files are read in this order."""
        manager, design = SourceManager(), self._reached_from(self._top)
        root = self._tree_of(order, manager)[0].root
        members = (member for member in getattr(root, "members", [root]) if member.kind in _DEFINITIONS)
        others = {member.header.name.valueText: member for member in members}
        modules = {name: self._defined[name][0] for name in design if name in self._defined}
        return [
            each
            for name, each in modules.items()
            if not (name in others and each.isEquivalentTo(others[name]))
        ]

    def _refuse_open_includes(self) -> None:
        """slang first looks beside the including file, and simulators in the current or a listed folder."""
        # slang follows a link before it looks beside it, and other tools do not.
        spelled = dict(self._buffers)
        for include in self._tree.getIncludeDirectives():
            name = str(include.path)
            listed = [path for folder in self._project.includes if (path := folder / name).is_file()]
            taken = Path(self._manager.getFullPath(include.buffer.id))
            user = spelled.get(self._manager.getFullyExpandedLoc(include.syntax.sourceRange.start).buffer.id)
            beside = (user or self._project.main).parent / name
            spelled[include.buffer.id.id] = next(filter(Path.is_file, [beside, *listed]), taken)
            for other in filter(Path.is_file, [Path(name), *listed[:1], *[beside] * bool(user)]):
                if taken.is_file() and not other.samefile(taken) and source_text(other) != source_text(taken):
                    place = self.place(include.syntax.sourceRange.start)
                    raise InputError(f"'{name}' may be {taken} or {other}, which differ", *place)

    def _refuse_overridden_macros(self) -> None:
        """slang keeps a macro of the command line when a file defines it again, and simulators do not."""
        if not (names := "|".join(map(re.escape, self._project.defines))):
            return
        files = [
            *self._files.values(),
            *(self._text(each.buffer.id) for each in self._tree.getIncludeDirectives()),
        ]
        again = sorted({name for text in files for name in re.findall(rf"`define\s+({names})\b", text)})
        if again and not self._tree.root.isEquivalentTo(
            self._tree_of(self._files, SourceManager(), True)[0].root
        ):
            raise InputError(
                f"a source defines {' or '.join(again)} again, and tools differ on which value holds; "
                "guard that line with `ifndef, or do not give the macro"
            )

    def _refuse_outside_influence(self) -> None:
        """A simulator also runs the modules beside the top one, and they can reach into it by its name."""
        design = self._reached_from(self._top)
        for member in self._members():
            is_module = member.kind in _DEFINITIONS
            if member.kind is _Kind.BindDirective or (is_module and member.header.name.valueText in design):
                continue
            if member.kind is _Kind.ConfigDeclaration and self._top in re.findall(
                r"\w+", " ".join(map(str, member.topCells))
            ):
                cause = (
                    f"this config may bind other modules in {self._top}; instantiate them by their own names"
                )
                raise InputError(cause, *self.place(member.name.location))
            paths, binds, instances = list[Any](), list[Any](), list[Any]()
            member.visit(
                lookup_table={
                    _Kind.ScopedName: paths.append,
                    _Kind.BindDirective: binds.append,
                    _Kind.InstanceName: instances.append,
                }
            )
            # A test bench may call its own instance after the module.
            is_hidden = any(each.name.valueText == self._top for each in instances)
            roots = {"$root", *[self._top] * (not is_hidden)}
            reaching = [each for each in paths if each.separator.valueText == "." and _first(each) in roots]
            for node in reaching + [each for each in binds if _first(each.target) in design]:
                cause = f"code outside module {self._top} reaches into it here, and may change it"
                place = self.place(node.sourceRange.start)
                raise InputError(f"{cause}; leave that code out, or set a parameter with --param", *place)

    def _is_in_main(self, declaration: Any) -> bool:
        location = self._manager.getFullyExpandedLoc(declaration.header.name.location)
        while self._manager.isIncludedFileLoc(location):
            location = self._manager.getFullyExpandedLoc(self._manager.getIncludedFrom(location.buffer))
        return self._buffers.get(location.buffer.id) == self._project.main

    def _compile(self, cells: str) -> ast.Compilation:
        buffer = self._manager.assignText(cells)
        self._buffers[buffer.id.id] = None
        trees = [self._tree, syntax.SyntaxTree.fromBuffer(buffer, self._manager)]

        def elaborated(parameters: dict[str, str]) -> ast.Compilation:
            options = ast.CompilationOptions()
            options.flags, options.topModules = _LENIENT, {self._top}
            options.maxConstexprSteps = options.maxGenerateSteps = options.maxInstanceArray = MAX_STEPS
            options.paramOverrides = [f"{name}={value}" for name, value in parameters.items()]
            compilation = ast.Compilation(Bag([options]))
            for tree in trees:
                compilation.addSyntaxTree(tree)
            return compilation

        # A parameter that this top module lacks may be meant for the other operand of a comparison.
        compilation = elaborated(given := self._project.parameters)
        own: list[Any] = [each for top in compilation.getRoot().topInstances for each in top.body.parameters]
        names = {each.name for each in own if each.kind is ast.SymbolKind.Parameter and not each.isLocalParam}
        self._parameters = {name: value for name, value in given.items() if name in names}
        if (own and self._parameters != given) or (given and not own and compilation.getRoot().topInstances):
            compilation = elaborated(self._parameters)
        return compilation

    def _is_annotation(self, diagnostic: Any) -> bool:
        """Whether it is about a name in a module's attribute. fullVerif and MATCHI put a parameter there."""
        if diagnostic.code != Diags.UndeclaredIdentifier:
            return False
        place, root = diagnostic.location, self._tree.root
        modules = [root] if root.kind in _DEFINITIONS else [m for m in root.members if m.kind in _DEFINITIONS]
        spans = (attribute.sourceRange for module in modules for attribute in module.attributes)
        return any(
            span.start.buffer == place.buffer and span.start.offset <= place.offset < span.end.offset
            for span in spans
        )

    def _raise_first(self, diagnostics: Any) -> None:
        engine = DiagnosticEngine(self._manager)
        for diagnostic in diagnostics:
            is_error = diagnostic.isError() or diagnostic.code == Diags.SignedIntegerOverflow
            if not is_error or diagnostic.code in _TOLERATED or _is_idle(diagnostic.symbol):
                continue
            if self._is_annotation(diagnostic):
                continue
            cause, (file, line) = engine.formatMessage(diagnostic), self.place(diagnostic.location)
            if diagnostic.code == Diags.UnknownModule:
                cause = f"module {diagnostic.args[0]} is not defined; give --source or --liberty"
            elif diagnostic.code == Diags.PortDoesNotExist:
                cause = f"{diagnostic.args[1]} has no pin {diagnostic.args[0]}"
            elif diagnostic.code == Diags.CouldNotOpenIncludeFile:
                cause += "; give its folder with --include"
            elif re.search("UTF-8|non-printable", cause):
                cause += odd_character(self._files.get(Path(file or self._project.main), ""), line)
            raise InputError(cause, file, line)


def _first(node: Any) -> str:
    return str(node.getFirstToken().valueText)


def _is_idle(symbol: Any) -> bool:
    """Whether a symbol lies in code that the design does not instantiate."""
    if symbol is None:
        return False
    if symbol.kind in (ast.SymbolKind.InstanceBody, ast.SymbolKind.GenerateBlock):
        return bool(symbol.isUninstantiated)
    return symbol.parentScope is not None and bool(symbol.parentScope.isUninstantiated)
