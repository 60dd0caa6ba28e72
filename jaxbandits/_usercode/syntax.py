"""What a function's code says, without its comments, docstrings, line numbers or file."""

import __future__

import ast
import bisect
import collections
import dis
import functools
import hashlib
import linecache
import re
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

_Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_JUMPS, _CONSTANTS = frozenset(dis.hasjrel + dis.hasjabs), frozenset(dis.hasconst)
_CLASS_NOTES = "__doc__", "__firstlineno__", "__qualname__"
_VARIADIC = 0x0C  # CO_VARARGS and CO_VARKEYWORDS


class Syntax(NamedTuple):
    """Each part covers the functions and classes that the code defines, too.

    Attributes:
        words: Every name and text, any of which may pick an attribute of a module.
        imports: The module, the level and the names of each import statement.
    """

    digest: str
    globals: tuple[str, ...]
    words: frozenset[str]
    imports: tuple[tuple[str, int, tuple[str, ...]], ...]


@functools.lru_cache(maxsize=4096)
def syntax_of(code: CodeType, file: str) -> Syntax:
    """The digest is of the syntax tree, which all Python versions share. Without a true source it is of bytecode."""
    names, words, imports = set(), set[str](), []
    for inner in _nested(code):
        steps = _steps(inner)
        for i, step in enumerate(steps):
            words.update(_texts(inner.co_consts[step.arg or 0]) if step.opcode in _CONSTANTS else ())
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                names.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                imports.append((step.argval, steps[i - 2].argval, steps[i - 1].argval or ()))
        words.update(part for name in inner.co_names for part in name.split("."))
    node = _source_of(code, file)
    form = _bytecode(code) if node is None else [_parameters(code), _tree(node.body)]
    digest = hashlib.sha256(ascii(form).encode()).hexdigest()
    return Syntax(digest, tuple(sorted(names)), frozenset(words), tuple(sorted(set(imports))))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _nested(constant) if isinstance(constant, CodeType) else ()


def _texts(constant: object) -> list[str]:
    if isinstance(constant, tuple | frozenset):
        return [text for item in constant for text in _texts(item)]
    return [constant] if isinstance(constant, str) else []


def _steps(code: CodeType) -> list[dis.Instruction]:
    """The instructions, less those that only mark a line or store a class's docstring."""
    steps = [y for x in dis.get_instructions(code) if x.opname not in ("NOP", "EXTENDED_ARG") for y in _single(x)]
    notes = {i for i, x in enumerate(steps) if x.opname == "STORE_NAME" and x.argval in _CLASS_NOTES}
    return [x for i, x in enumerate(steps) if i not in notes and i + 1 not in notes]


def _single(step: dis.Instruction) -> list[dis.Instruction]:
    """From Python 3.13, two uses of local variables are one instruction if they are on one line.

    From 3.14, that can also decide whether a value is borrowed.
    """
    if len(names := re.findall("(?:LOAD|STORE)_FAST", step.opname)) < 2:
        return [step._replace(opname=step.opname.removesuffix("_BORROW"))]
    return [step._replace(opname=name, argval=x, argrepr=x) for name, x in zip(names, step.argval, strict=True)]


def _parameters(code: CodeType) -> list[object]:
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount, code.co_flags & _VARIADIC
    return [counts, code.co_varnames[: counts[1] + counts[2] + counts[3].bit_count()]]


def _bytecode(code: CodeType) -> list[object]:
    steps = _steps(code)
    place = functools.partial(bisect.bisect_left, [x.offset for x in steps])

    def argument(step: dis.Instruction) -> object:
        if step.opcode in _CONSTANTS:
            return _constant(code.co_consts[step.arg or 0])
        return place(step.argval) if step.opcode in _JUMPS else step.argrepr or step.arg

    handlers = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ranges = [(place(x.start), place(x.end), place(x.target)) for x in handlers]
    return [_parameters(code), [(x.opname, argument(x)) for x in steps], ranges]


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return _bytecode(value)
    if isinstance(value, frozenset):
        return {"set": sorted(ascii(_constant(x)) for x in value)}
    return tuple(map(_constant, value)) if isinstance(value, tuple) else ascii(value)


def _source_of(code: CodeType, file: str) -> _Function | None:
    """A function in the file that compiles to this very code. The file may have been edited since it was imported."""
    linecache.checkcache(file)
    futures = code.co_flags & __future__.annotations.compiler_flag
    nodes, compiled = _parsed("".join(linecache.getlines(file)), futures)
    running = _bytecode(code)
    for twin in sorted(compiled.get(code.co_name, ()), key=lambda x: x != code):
        if _bytecode(twin) == running:
            found = nodes.get((twin.co_name, twin.co_firstlineno), [])
            if len(found) > 1:
                return _lambda_of(twin, found)
            return next(iter(found), None)
    return None


def _lambda_of(code: CodeType, lambdas: list[Any]) -> ast.Lambda | None:
    """Of those that start on one line, the innermost whose body holds all of the code."""
    spans: list[Any] = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c is not None and (a, c) != (b, d)]

    def holds(x: ast.expr) -> bool:
        return all(
            (x.lineno, x.col_offset) <= start and end <= (x.end_lineno, x.end_col_offset) for start, end in spans
        )

    return max((x for x in lambdas if spans and holds(x.body)), key=lambda x: x.col_offset, default=None)


@functools.lru_cache(maxsize=32)
def _parsed(source: str, flags: int) -> tuple[dict[tuple[str, int], list[_Function]], dict[str, list[CodeType]]]:
    """A file's functions by name and first line, and their code by name."""
    nodes, compiled = collections.defaultdict(list), collections.defaultdict(list)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            # A notebook compiles each statement alone, which can give other bytecode.
            units = [tree, *(ast.Module([x], []) for x in tree.body)]
            modules = [compile(x, "", "exec", flags, dont_inherit=True) for x in units]
    except (SyntaxError, ValueError):
        return {}, {}
    for code in (x for module in modules for x in _nested(module)):
        compiled[code.co_name].append(code)
    for node in (x for x in ast.walk(tree) if isinstance(x, _Function)):
        first = min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))
        nodes[getattr(node, "name", "<lambda>"), first].append(node)
    return nodes, compiled


def _tree(node: object) -> object:
    """Empty fields are left out, since Python adds some from one version to the next."""
    if isinstance(node, list):
        return [_tree(x) for x in node if not _says_nothing(x)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Some versions pad these with empty texts.
        return "JoinedStr", [_tree(x) for x in node.values if not (isinstance(x, ast.Constant) and x.value == "")]
    if not isinstance(node, ast.AST):
        return node
    return type(node).__name__, [(name, _tree(x)) for name, x in ast.iter_fields(node) if x not in (None, [])]


def _says_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
