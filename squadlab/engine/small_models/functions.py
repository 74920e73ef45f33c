"""Python functions as pieces of text that can be shown, blanked and replaced."""

import ast
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from squadlab.errors import ToolError

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_PLACEHOLDERS = ("pass", "...", "raise NotImplementedError")


@dataclass(frozen=True)
class Module:
    path: str
    text: str

    @cached_property
    def tree(self) -> ast.Module:
        """Empty if the text is not Python."""
        try:
            return ast.parse(self.text)
        except (SyntaxError, ValueError):
            return ast.Module([], [])

    @cached_property
    def functions(self) -> list["Function"]:
        return [Function(self, node) for node in _definitions(self.tree.body)]

    @property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        return [node for node in self.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]

    def at(self, line: int) -> "Function | None":
        return next((one for one in self.functions if line in one.span), None)

    def lines(self, span: range) -> list[str]:
        return self.text.split("\n")[span.start - 1 : span.stop - 1]

    def replacing(self, pieces: dict[range, str]) -> str:
        lines = self.text.split("\n")
        for span in sorted(pieces, key=lambda span: (span.start, span.stop), reverse=True):
            lines[span.start - 1 : span.stop - 1] = [pieces[span]]
        return "\n".join(lines)


@dataclass(frozen=True)
class Function:
    module: Module
    node: Definition

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def span(self) -> range:
        """Its lines, without decorators."""
        return span_of(self.node)

    @property
    def margin(self) -> str:
        return self.module.lines(self.span)[0][: self.node.col_offset]

    @property
    def text(self) -> str:
        return "\n".join(line.removeprefix(self.margin) for line in self.module.lines(self.span))

    @property
    def blanked(self) -> str:
        """The signature and the docstring, with the margin."""
        first = self.node.body[0]
        end = span_of(first).stop if ast.get_docstring(self.node) else first.lineno
        head = self.module.lines(range(self.node.lineno, max(end, self.node.lineno + 1)))
        return "\n".join([*head, f"{self.margin}    ...  # TODO"])

    @property
    def header(self) -> str:
        """The lines before its first statement, without the margin."""
        return "\n".join(self.text.split("\n")[: self.node.body[0].lineno - self.node.lineno])

    @property
    def is_stub(self) -> bool:
        """Whether its body is still to be written."""
        body = self.node.body[bool(ast.get_docstring(self.node)) :]
        return all(ast.unparse(one).partition("(")[0] in _PLACEHOLDERS for one in body)

    def rewritten_as(self, new: "Function") -> str:
        """The text of `new`, with the margin and with the docstring that models like to drop."""
        lines = new.text.split("\n")
        first, offset = new.node.body[0], new.node.lineno
        if ast.get_docstring(self.node) and first.lineno > offset:
            kept = self.module.lines(span_of(self.node.body[0]))
            end = span_of(first).stop if ast.get_docstring(new.node) else first.lineno
            lines[first.lineno - offset : end - offset] = [
                line.removeprefix(self.margin) for line in kept
            ]
        return textwrap.indent("\n".join(lines), self.margin)


def span_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def names_in(node: ast.AST) -> list[str]:
    """The names and attributes that the code uses, the last one written first."""
    used = [one for one in ast.walk(node) if isinstance(one, ast.Name | ast.Attribute)]
    used.sort(key=lambda one: (one.end_lineno or 0, one.end_col_offset or 0), reverse=True)
    return [one.id if isinstance(one, ast.Name) else one.attr for one in used]


def spliced(targets: Sequence[Function], code: str) -> str:
    """Their module, with the versions of `targets` in `code` and whatever those newly need."""
    module, reply = targets[0].module, Module("", textwrap.dedent(code))
    written = {one.name: one for one in reply.functions}
    pairs = [(old, written[old.name]) for old in targets if old.name in written]
    if not pairs:
        raise ToolError(f"That is not valid Python that defines {targets[0].name}.")
    pieces = {old.span: old.rewritten_as(new) for old, new in pairs}
    used = {name for _, new in pairs for name in names_in(new.node)}
    if added := _additions(module, reply, used - {old.name for old, _ in pairs}):
        line = _after_the_imports(module)
        pieces[range(line, line)] = added if module.imports else f"{added}\n\n"
    result = Module(module.path, module.replacing(pieces))
    if not result.functions:
        raise ToolError(f"That would leave {module.path} with a syntax error.")
    return result.text


def extended(module: Module, code: str) -> str:
    """The module with all the functions and classes of `code`: in place, or else at the end."""
    reply = Module("", textwrap.dedent(code))
    present = {one.name for one in module.functions}
    present |= {name for node in module.tree.body for name in _bound(node)}
    new = [
        node
        for node in reply.tree.body
        if isinstance(node, Definition | ast.ClassDef) and node.name not in present
        if not node.name.lower().startswith("test")
    ]
    added = ["\n".join(reply.lines(span_of(node))) for node in new]
    grown = Module(module.path, "\n\n\n".join([module.text.rstrip("\n"), *added]) + "\n")
    names = [one.name for one in grown.functions]
    written = {one.name for one in reply.functions}
    targets = [one for one in grown.functions if one.name in written and names.count(one.name) == 1]
    if not targets:
        raise ToolError("That is not valid Python that defines a function.")
    return spliced(targets, code)


def _additions(module: Module, reply: Module, used: set[str]) -> str:
    """Imports, constants and helpers that the new code uses and the module lacks."""
    known = {name for node in module.tree.body for name in _bound(node)}
    unknown = {name: node for node in reply.tree.body for name in set(_bound(node)) - known}
    wanted = [name for name in used if name in unknown]
    for name in wanted:
        wanted += (set(names_in(unknown[name])) & unknown.keys()) - set(wanted)
    needed = [node for node in reply.tree.body if node in map(unknown.get, wanted)]
    return "\n".join(line for node in needed for line in reply.lines(span_of(node)))


def _bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign):
        names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        return [name for name in names if name.isupper()]  # Others belong to a usage example.
    return [node.name] if isinstance(node, Definition | ast.ClassDef) else []


def _after_the_imports(module: Module) -> int:
    if module.imports:
        return span_of(module.imports[-1]).stop
    first = module.tree.body[bool(ast.get_docstring(module.tree))]
    return min(node.lineno for node in [first, *getattr(first, "decorator_list", [])])


def _definitions(body: Sequence[ast.stmt]) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, Definition):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node.body)
