"""Specialising rendered C for a target, as `unifdef` does.

A template writes each chip's branch under an ordinary `#if`, whose condition has only `defined(X)`,
`!`, `&&`, `||` and brackets. Whatever the target decides is resolved here, and the rest is kept.
"""

import ast
import re
from dataclasses import dataclass

from id3gen.codegen.form import ANY_CHIP, AVR_VARIANTS, Target

Condition = bool | str  # decided, or the C that the compiler must decide

DIRECTIVE = re.compile(r"#(ifndef|ifdef|if|elif|else|endif|define)\b *(.*?)( */\*.*\*/)?$")
TESTED = re.compile(r"defined\((\w+)\)")
# A macro that a reader is better off without: it stands for keywords, its argument or nothing.
PLAIN_MACRO = re.compile(
    r"#define (\w+)(?:\((\w*)\))?(?: (static(?: inline)?|\(\2\)|\w+_INLINE))?$"
)
ARGUMENT = r"\(((?:[^()\n]|\([^()\n]*\))*)\)"


def specialise(code: str, target: Target) -> str:
    if target == ANY_CHIP:
        return code
    resolver = _Resolver(target)
    text = "\n".join(line for each in code.split("\n") for line in resolver.take(each))
    for definition in reversed(resolver.plain_macros):
        text = _expanded(text, definition)
    if any(macro in code for macro in target.defined):
        text = re.sub(
            r"(?m)(^#include .*\n)+", lambda m: m[0] + _guard(code, target), text, count=1
        )
    return re.sub(r"\n{3,}", "\n\n", text)


def _guard(code: str, target: Target) -> str:
    """Another chip's compiler might accept the code, and yet read the tables wrongly."""
    known = sorted(m for m in target.defined | target.undefined if m in code)
    differs = {m: f"{'!' * (m in target.defined)}defined({m})" for m in known}
    wrong = "!defined(__thumb__) || defined(__thumb2__)"
    if "__AVR__" in target.defined:
        variants = " \\\n    || ".join(differs[m] for m in known if m in AVR_VARIANTS)
        # clang gets no assembly, and its release 14 does not tell one AVR from another.
        wrong = "!defined(__AVR__)" + f" || (!defined(__clang__) && ({variants}))" * bool(variants)
    name = re.sub(r"[^\w-]", "_", target.name, flags=re.ASCII)
    return (
        f"\n#if {wrong}\n"
        f'#error "This code is for {name}. For another chip, generate it without --board."\n'
        "#endif\n"
    )


@dataclass
class _Conditional:
    is_active: bool = False  # Whether the current branch is kept.
    is_open: bool = False  # Whether an `#if` was written, and so needs its `#endif`.
    is_settled: bool = False  # Whether a branch that certainly holds has been met.
    is_guard: bool = False


class _Resolver:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._known: dict[str, bool | None] = dict.fromkeys(target.undefined, False)
        self._known |= dict.fromkeys(target.defined, True)
        self._nest: list[_Conditional] = []
        self.plain_macros: list[re.Match[str]] = []

    def take(self, line: str) -> list[str]:
        """What stands in the place of one line."""
        is_active = all(each.is_active for each in self._nest)
        if not (found := line.startswith("#") and DIRECTIVE.match(line)):
            return [line] * is_active
        word, rest, comment = found.groups("")
        if word == "define":
            return self._define(line, re.split(r"\W", rest)[0], is_active)
        if word == "endif":
            return [line] * self._nest.pop().is_open
        if word in ("ifdef", "ifndef"):  # The include guard and C++ linkage are for every target.
            self._nest.append(_Conditional(is_active, is_active, not is_active, is_guard=True))
            return [line] * is_active
        if word == "if":
            self._nest.append(_Conditional(is_settled=not is_active))
        return self._branch(self._nest[-1], word == "else" or self._simplified(rest), comment)

    def _branch(self, state: _Conditional, condition: Condition, comment: str) -> list[str]:
        state.is_active = not state.is_settled and condition is not False
        if not state.is_active:
            return []
        if condition is True:
            state.is_settled = True
            return [f"#else{comment}"] * state.is_open
        word, state.is_open = "elif" if state.is_open else "if", True
        return [f"#{word} {condition}{comment}"]

    def _define(self, line: str, name: str, is_active: bool) -> list[str]:
        if not is_active:
            self._known.setdefault(name, False)
            return []
        around = [each for each in self._nest if not each.is_guard]
        is_certain = not any(each.is_open for each in around)
        self._known[name] = True if is_certain else None
        if around and self._target.is_portable and (plain := PLAIN_MACRO.match(line)):
            self.plain_macros.append(plain)
            return []
        return [line]

    def _simplified(self, condition: str) -> Condition:
        python = TESTED.sub(r"\1", condition).replace("&&", "and").replace("||", "or")
        try:
            return self._value(ast.parse(python.replace("!", "not "), mode="eval").body)
        except (SyntaxError, TypeError):  # It is not about which macros are defined.
            return condition

    def _value(self, node: ast.expr, is_operand: bool = False) -> Condition:
        if isinstance(node, ast.Name):
            known = self._known.get(node.id, False if self._target.is_portable else None)
            return f"defined({node.id})" if known is None else known
        if isinstance(node, ast.UnaryOp):
            inner = self._value(node.operand, True)
            return not inner if isinstance(inner, bool) else f"!{inner}"
        if not isinstance(node, ast.BoolOp):
            raise TypeError(node)
        decisive = isinstance(node.op, ast.Or)
        values = [self._value(each, True) for each in node.values]
        undecided = [each for each in values if isinstance(each, str)]
        if decisive in values or not undecided:
            return decisive == (decisive in values)
        joined = (" || " if decisive else " && ").join(undecided)
        return f"({joined})" if is_operand and undecided[1:] else joined


def _expanded(text: str, definition: re.Match[str]) -> str:
    name, parameter, body = definition.groups()
    if parameter is None:
        return re.sub(rf"\b{name}\b ?", f"{body} " if body else "", text)
    if body:
        return re.sub(rf"\b{name}{ARGUMENT}", r"\1", text)
    return re.sub(rf"(?m)^ *{name}\(\);\n| {name}{ARGUMENT}", "", text)
