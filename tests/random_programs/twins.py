"""Random WGSL. Each tree also spells a GLSL shader that must give the same bits, which tests the front end too."""

import re

from .dialects import both
from .statements import Statements
from .tree import UINT, Type, expression, statement
from .world import World

_HALF = Type("float16")
_SATURATED = {  # the ends of WGSL's conversions, by the float's width and the integer's kind
    (32, "i"): ("-2147483647 - 1", 2147483520),
    (32, "u"): ("0u", "4294967040u"),
    (16, "i"): (-65504, 65504),
    (16, "u"): ("0u", "65504u"),
}


def spelled(text, language):
    """One of the two shaders, if the text has two. WGSL has no macros, so they are expanded."""
    if "«" not in text:
        return text
    text = re.sub("«([^¦]*)¦([^»]*)»", r"\2" if language == "wgsl" else r"\1", text)
    for line, name, value in re.findall(r"(#define (\w+) (.*))", text) if language == "wgsl" else ():
        text = re.sub(rf"\b{name}\b", value, text.replace(line, ""))
    return text


class TwinWorld(World):
    def rarer_types(self):
        return [_HALF] * self.has("rare_types")


class TwinStatements(Statements):
    def __init__(self, world):
        super().__init__(world)
        self.globals = []

    def shader(self):
        tree = super().shader()
        tree.children[0].children[:0] = self.globals
        return tree

    def literal(self, type, value=None):
        """Any but a chosen value is put in a variable, as WGSL refuses constant expressions that overflow."""
        result = super().literal(type, value)
        if value is not None or type.count > 1:
            return result
        name = self.fresh("k")
        declaration = self.dialect.variable(type, name).replace("¦var", "¦var<private>")
        self.globals.append(statement(f"{declaration} = {result};"))
        return expression(type, name)

    def converted(self, type, value):
        result = super().converted(type, value)
        if value.type.kind != "f" or type.kind not in "iu" or value.type.count != type.count:
            return result
        low, high = _SATURATED[value.type.bits, type.kind]
        return expression(type, f"{both('clamp(', '')}${both(f', {low}, {high})', '')}", result)

    def operation(self, type, template, *operands):
        if template in ("$ << $", "$ >> $"):
            template = template[:-1] + self.dialect.cast(Type(UINT.scalar, type.count), "$")
        elif template == "-($)" and type.kind == "u":
            template = "0u - $"
        return super().operation(type, template, *operands)

    def choice(self, condition, yes, no):
        mask = self.dialect.cast(Type("bool", yes.type.count), "$")
        return expression(yes.type, f"{both('mix', 'select')}($, $, {mask})", no, yes, condition)

    def plain_read(self, memory):
        read = super().plain_read(memory)
        return both("", "atomicLoad(&") + read + both("", ")") if memory in self.world.counters else read

    def loops_with_tests(self, i):
        first = f"while ($ && {i} < 4u) {{ {i}++;$}}"
        last = (
            both("do {", "loop {")
            + "$"
            + both(f"}} while (++{i} < 4u && ", f"continuing {{ {i}++; break if !({i} < 4u && ")
        )
        return first, last + "$" + both(");", "); } }")

    def cases(self, labels):
        """In WGSL no case falls through, some share a clause, and there is always a default."""
        groups = [[]]
        for label in dict.fromkeys([*labels, "default"]):
            groups += [[]] * (bool(groups[-1]) and self.rng.random() < 0.7)
            groups[-1].append(label)
        heads = [both(": ".join(each), "case " + ", ".join(each).replace("case ", "")) for each in groups]
        return "".join(f"\n{head}: {{$}}{both(' break;', '')}" for head in heads)
