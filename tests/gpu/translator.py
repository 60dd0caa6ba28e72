"""Turns PTX into C, an instruction to a line, so that a GPU's own code can be run without one.

It follows NVIDIA's description of PTX: an operation gives one NaN, conversions saturate, shifts are clamped, and
``min`` ignores a NaN. It covers what LLVM writes for our kernels and for XLA's simpler ones, and refuses all else.
``ptx.h`` has the types and helpers that the C uses.

``python translator.py FILE FOLDER`` compiles that file's PTX into the folder, and prints the library's path.
"""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HEADER = Path(__file__).with_name("ptx.h")
MOST_SHARED_BYTES = 2**18
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
COMPARISONS |= {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
LOGIC = {"and": "&", "or": "|", "xor": "^"}
ROUNDINGS = {"rmi": "floor", "rpi": "ceil", "rni": "nearbyint", "rzi": "trunc"}
DIRECTIONS = {"rm": "FE_DOWNWARD", "rp": "FE_UPWARD", "rz": "FE_TOWARDZERO"}
SHUFFLES = {"down": "SHUFFLE_DOWN", "bfly": "SHUFFLE_BUTTERFLY", "idx": "SHUFFLE_INDEX", "up": "SHUFFLE_UP"}
#: In these formulas, {0} and so on are the operands, {f} is "f" for a float32, and {bits} is the type's width.
ON_FLOATS = {
    "abs": "fabs{f}({0})",
    "add": "{0} + {1}",
    "div": "{0} / {1}",
    "ex2": "exp2({0})",
    "fma": "fma{f}({0}, {1}, {2})",
    "lg2": "log2({0})",
    "max": "greater({0}, {1})",
    "min": "lesser({0}, {1})",
    "mul": "{0} * {1}",
    "neg": "-{0}",
    "rcp": "1 / {0}",
    "rsqrt": "1 / sqrt({0})",
    "sqrt": "sqrt{f}({0})",
    "sub": "{0} - {1}",
}
ON_INTEGERS = {name: f"{{0}} {sign} {{1}}" for name, sign in LOGIC.items()} | {
    "abs": "{0} < 0 ? -{0} : {0}",
    "add": "{0} + {1}",
    "clz": "{0} ? __builtin_clzll({0}) - (64 - {bits}) : {bits}",
    "div": "{1} ? (s128){0} / {1} : -1",
    "max": "{0} > {1} ? {0} : {1}",
    "min": "{0} < {1} ? {0} : {1}",
    "neg": "-{0}",
    "not": "~{0}",
    "popc": "__builtin_popcountll({0})",
    "prmt": "permuted({0}, {1}, {2})",
    "rem": "{1} ? (s128){0} % {1} : -1",
    "sub": "{0} - {1}",
}


def bits_of(operand):
    """C for the bits of a register, a number or a name."""
    if found := re.fullmatch(r"%(tid|ntid|ctaid|nctaid)\.([xyz])", operand):
        return f"thread->{found[1]}[{'xyz'.index(found[2])}]"
    if operand == "%laneid":
        return "(thread->tid[0] & 31)"
    if operand.startswith("!"):
        return f"!{bits_of(operand[1:])}"
    if operand.startswith("%"):
        return f"r_{operand[1:]}"
    if re.match(r"0[fFdD][0-9A-Fa-f]{8}", operand):
        return f"0x{operand[2:]}ULL"
    if re.match(r"-?\d", operand):
        return f"(u64)({operand.rstrip('U')}ULL)"
    return f"(u64){operand}"


def c_type(kind):
    return "u8" if kind == "pred" else kind.replace("b", "u")


def members(operand):
    """The registers of ``{%r1, %r2}``, or the only one."""
    return [name.strip() for name in operand.strip("{}").split(",")]


class Instruction(NamedTuple):
    """``add.rn.f32 %r1, %r2, %r3`` has the name "add", the options "rn" and "f32", and three operands."""

    name: str
    options: list[str]
    operands: list[str]

    @property
    def kinds(self):
        return [x for x in self.options if re.fullmatch(r"[busf](8|16|32|64)|pred", x)]

    @property
    def kind(self):
        return self.kinds[-1]

    @property
    def bits(self):
        return 1 if self.kind == "pred" else int(self.kind[1:])

    def raw(self, number):
        return bits_of(self.operands[number])

    def value(self, number, kind=None):
        """C for an operand, as a number of that kind."""
        kind = kind or self.kind
        if kind == "pred":
            return f"({self.raw(number)} != 0)"
        return f"as_{kind}({self.raw(number)})" if kind[0] == "f" else f"(({c_type(kind)}){self.raw(number)})"

    def result(self, expression, kind=None):
        """C that puts a number of that kind in the first operand."""
        kind = kind or self.kind
        if kind == "pred":
            return f"{self.raw(0)} = ({expression}) & 1;"
        return f"{self.raw(0)} = {f'bits_of_{kind}' if kind[0] == 'f' else f'({c_type(kind)})'}({expression});"


def arithmetic(x):
    is_float, values = x.kind[0] == "f", [x.value(i) for i in range(1, len(x.operands))]
    formula = (ON_FLOATS if is_float else ON_INTEGERS)[x.name]
    if direction := DIRECTIONS.get(x.options[0]):
        formula = f"ROUNDED({direction}, {x.kind}, {formula})"
    if "NaN" in x.options:
        formula = f"isnan({{0}}) || isnan({{1}}) ? NAN : {formula}"
    return x.result(formula.format(*values, f="f" * (x.kind == "f32"), bits=x.bits))


def multiply(x):
    if x.kind[0] == "f":
        return arithmetic(x)
    product = f"(u128)(s128){x.value(1)} * (u128)(s128){x.value(2)}" + f" >> {x.bits}" * ("hi" in x.options)
    kind = f"{x.kind[0]}{2 * x.bits}" if "wide" in x.options else x.kind
    return x.result(f"({product}) + {x.value(3, kind)}" if x.name == "mad" else product, kind)


def copy_sign(x):
    sign = f"(1ULL << {x.bits - 1})"
    return f"{x.raw(0)} = ({x.raw(1)} & {sign}) | ((u{x.bits}){x.raw(2)} & ~{sign});"


def shift(x):
    value, by = x.value(1), x.value(2, "u32")
    if x.name == "shl":
        return x.result(f"{by} >= {x.bits} ? 0 : (u64){value} << {by}")
    beyond = f"{value} >> {x.bits - 1}" if x.kind[0] == "s" else "0"
    return x.result(f"{by} >= {x.bits} ? {beyond} : {value} >> {by}")


def funnel_shift(x):
    both, by = f"((u64){x.value(2)} << 32 | {x.value(1)})", x.value(3)
    by = f"({by} & 31)" if "wrap" in x.options else f"({by} > 32 ? 32 : {by})"
    return x.result(f"{both} << {by} >> 32" if "l" in x.options else f"{both} >> {by}")


def extract_field(x):
    spare = f"({x.bits} - {x.value(3, 'u8')})"
    return x.result(f"({c_type(x.kind)})((u{x.bits})({x.value(1)} >> {x.value(2, 'u8')}) << {spare}) >> {spare}")


def insert_field(x):
    mask = f"(((1ULL << {x.value(4, 'u8')}) - 1) << {x.value(3, 'u8')})"
    return x.result(f"({x.value(2)} & ~{mask}) | ((u64){x.value(1)} << {x.value(3, 'u8')} & {mask})")


def compare(x):
    one, other, test = x.value(1), x.value(2), x.options[0]
    unordered = f"({one} != {one} || {other} != {other})"
    if test in ("nan", "num"):
        holds = "!" * (test == "num") + unordered
    elif test.endswith("u"):
        holds = f"{unordered} || {one} {COMPARISONS[test[:2]]} {other}"
    else:
        holds = f"!{unordered} && {one} {COMPARISONS[test]} {other}"
    combined = f" {LOGIC[x.options[1]]} {x.raw(3)}" if len(x.operands) == 4 else ""
    return f"{x.raw(0)} = ({holds}){combined};"


def convert(x):
    (target, source), value = x.kinds, x.value(1)
    if x.options[0] == "sat" and target[0] == "f":
        value = f"lesser(greater({value}, 0), 1)"
    elif x.options[0] not in ("rn", target):
        value = f"{ROUNDINGS[x.options[0]]}({value})"
    if source[0] == "f" and target[0] != "f":
        size = int(target[1:]) - (target[0] == "s")
        value = f"saturated({value}, {f'-((s128)1 << {size})' if target[0] == 's' else 0}, ((s128)1 << {size}) - 1)"
    return x.result(f"({c_type(target)}){value}", target)


def move(x):
    """It may also take a register apart, or put one together."""
    targets, sources = members(x.operands[0]), members(x.operands[1])
    size = x.bits // max(len(targets), len(sources))
    if len(targets) > 1:
        parts = [(name, f"(u{size})({x.raw(1)} >> {i * size})") for i, name in enumerate(targets) if name != "_"]
        return " ".join(f"{bits_of(name)} = {part};" for name, part in parts)
    if len(sources) > 1:
        return x.result(" | ".join(f"(u64)(u{size}){bits_of(name)} << {i * size}" for i, name in enumerate(sources)))
    return f"{x.raw(0)} = {x.raw(1)}{' & 1' * (x.kind == 'pred')};"


def access(x):
    """A load or a store. Each one in the card's memory is checked."""
    registers, address = x.operands if x.name == "ld" else x.operands[::-1]
    registers, (base, _, offset) = members(registers), address[1:-1].replace(" ", "").partition("+")
    if any(option.startswith("param") for option in x.options):
        return f"{bits_of(registers[0])} = thread->parameters[{base}];"
    entry, address = x.kind if x.kind[0] == "s" else f"u{x.bits}", f"{bits_of(base)} + ({offset or 0})"
    if not {"local", "shared"} & set(x.options):
        address = f"checked(thread, {address}, {len(registers) * x.bits // 8})"
    pairs = [(bits_of(name), f"at[{i}]") for i, name in enumerate(registers) if name != "_"]
    copies = [" = ".join(pair if x.name == "ld" else pair[::-1]) for pair in pairs]
    return f"{{ volatile {entry} *at = (void *)({address}); {'; '.join(copies)}; }}"


INSTRUCTIONS = dict.fromkeys(ON_FLOATS | ON_INTEGERS, arithmetic) | {
    **dict.fromkeys(["mul", "mad"], multiply),
    **dict.fromkeys(["shl", "shr"], shift),
    **dict.fromkeys(["mov", "cvta"], move),
    **dict.fromkeys(["ld", "st"], access),
    **dict.fromkeys(["ret", "exit"], lambda x: "return;"),
    **dict.fromkeys(["bar", "barrier"], lambda x: "thread->meet(BARRIER, 0, 0, 0);"),
    "bfe": extract_field,
    "bfi": insert_field,
    "bra": lambda x: f"goto {x.operands[0]};",
    "copysign": copy_sign,
    "cvt": convert,
    "griddepcontrol": lambda x: "",
    "selp": lambda x: f"{x.raw(0)} = {x.raw(3)} ? {x.raw(1)} : {x.raw(2)};",
    "setp": compare,
    "shf": funnel_shift,
    "shfl": lambda x: f"{x.raw(0)} = thread->meet({SHUFFLES[x.options[1]]}, {x.raw(1)}, {x.raw(2)}, {x.raw(3)});",
}
ARRAY = re.compile(r"\.(global|shared|const|local) \.align \d+ \.b8\s+([\w$]+)\[(\d*)\]\s*(=\s*\{[^}]*\})?;")


def array(found):
    space, name, size, contents = found.groups("")
    storage = "static" if space == "shared" else ""
    return f"{storage} u8 {name}[{size or MOST_SHARED_BYTES}] __attribute__((aligned(256))) {contents};"


def statements(body):
    """A line may hold several, or be a label."""
    body = re.sub(r"\{ \.reg \.b\d+ tmp; (.*) \}", lambda x: x[1].replace("tmp", "_"), body)  # "_" is thrown away.
    return [line.strip() for line in body.replace(";", ";\n").split("\n")]


def statement(line):
    """C for one statement of a kernel's body."""
    if not line or re.match(r"\.(pragma|shared|loc)\b", line):
        return ""
    if found := re.fullmatch(r"\.reg \.(\w+)\s+%(\w+)(?:<(\d+)>)?;", line):
        kind, name, count = found.groups()
        names = [f"r_{name}{i}" for i in range(int(count))] if count else [f"r_{name}"]
        return f"{'u8' if kind == 'pred' else f'u{kind[1:]}'} {', '.join(names)};"
    if found := ARRAY.fullmatch(line):
        return array(found)
    if line.endswith(":"):
        return f"{line};"
    try:
        guard, opcode, operands = re.fullmatch(r"(?:@(!?%\w+)\s+)?([\w.:]+)\s*(.*);", line).groups()
        name, *options = opcode.split(".")
        operands = [x.strip() for x in re.findall(r"\s*\{[^}]*\}|[^,]+", operands)]
        code = INSTRUCTIONS[name](Instruction(name, options, operands))
    except (AttributeError, KeyError) as error:
        raise NotImplementedError(line) from error
    return f"thread->executed++; {f'if ({bits_of(guard)}) {{ {code} }}' if guard else code}"


def translated(ptx):
    """For each entry point, C defines a ``struct Kernel`` whose name starts with "entry_"."""
    ptx = re.sub(r"//.*", "", ptx)
    if ".func" in ptx:
        raise NotImplementedError("Calls")
    lines = [HEADER.read_text(), *(array(x) for x in ARRAY.finditer(ptx) if x[1] != "local")]
    for name, parameters, body in re.findall(r"\.entry ([\w$]+)\((.*?)\)[^{]*\n\{(.*?)\n\}", ptx, re.DOTALL):
        parameters = [x.split()[-1] for x in parameters.split(",") if x.strip()]
        lines += [f"enum {{ {', '.join(parameters)} }};", f"static void play_{name}(struct Thread *thread) {{"]
        lines += map(statement, statements(body))
        meets = bool(re.search(r"shfl|bar[.r]", body))
        lines += ["}", f"struct Kernel entry_{name} = {{play_{name}, {len(parameters)}, {int(meets)}}};"]
    return "\n".join(lines)


def compiled(ptx, folder):
    source = translated(ptx).encode()
    library = Path(folder, f"{hashlib.sha256(source).hexdigest()[:32]}.so")
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}")
        options = "-O0 -w -fwrapv -ffp-contract=off -shared -fPIC -x c - -lm -o"
        subprocess.run(["cc", *options.split(), draft], input=source, check=True)
        draft.replace(library)
    return library


if __name__ == "__main__":
    print(compiled(Path(sys.argv[1]).read_text(), sys.argv[2]))
