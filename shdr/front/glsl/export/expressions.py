"""Prints types and expressions. Every conversion is spelled out, as ES has no implicit ones."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Sequence

from shdr import library
from shdr.front.glsl.evaluating import conversions
from shdr.front.glsl.export import targets
from shdr.front.glsl.export.survey import Survey, modern_name, nodes, parameters_of, words_of
from shdr.front.glsl.export.targets import Profile, extension
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.parsing.words import PRECEDENCE
from shdr.ir.types import F32, F64, I32, U32, Scalar
from shdr.library import Needs
from shdr.lower import types
from shdr.lower.types import ArrayType, Numeric, Opaque, Reference, StructType, Type
from shdr.support.errors import CompileError
from shdr.support.span import Span

# How tightly an expression binds. The binary operators lie between, at their `PRECEDENCE`.
SEQUENCE, ASSIGNMENT, CONDITIONAL, PREFIX, POSTFIX = -3, -2, -1, 20, 21

_SEPARATE_TEXTURE = re.compile(r"([iu]?)texture(\w+)")
_SEPARATE_SAMPLERS = ("sampler", "samplerShadow")
# The built-ins that some compilers do not fold, and those that none can.
_NEVER_CONSTANT = re.compile(
    r"matrixCompMult|transpose|inverse|determinant|a?(sin|cos|tan)h|(texture|texel|image|atomic|subgroup|dFd|fwidth).*"
)
ENHANCED_LAYOUTS = Needs(440, None, ("GL_ARB_enhanced_layouts",))
_GPU_SHADER5 = Needs(400, 320, ("GL_EXT_gpu_shader5",))
_CONSTANT_VARIABLES = ("gl_Max", "gl_Min", "gl_WorkGroupSize")


class Expressions:
    """Prints checked expressions for a target, and notes the extensions that they need."""

    def __init__(self, target: Profile, survey: Survey) -> None:
        self.target, self.survey = target, survey
        self.extensions: dict[str, Span] = {}  # each with its first use
        self.replacements: dict[str, str] = {}  # for built-in variables and functions
        self.struct_names: dict[Type, str] = {}
        self.constant: ChainMap[str, bool] = ChainMap()  # by scope: whether a variable is a constant expression
        self.storage_blocks: set[str] = set()  # by instance name
        self.outputs: set[str] = set()  # of a fragment shader
        self.samplers: list[tuple[str, str, Span]] = []  # each texture that is combined, with its sampler

    def refuse(self, span: Span, what: str, hint: str | None = None) -> CompileError:
        return CompileError(span, f"{self.target.title} cannot express {what}", hint)

    def require(self, needs: Needs | None, span: Span, what: str) -> None:
        if needs is None or self.target.includes(needs):
            return
        name = self.target.extension_for(needs)
        if name is None:
            raise self.refuse(span, what)
        self.enable(name, span)

    def enable(self, extension: str, span: Span) -> None:
        self.extensions.setdefault(extension, span)

    def word(self, word: str, span: Span) -> str:
        self.require(targets.needs_of_word(word), span, f"'{word}'")
        return word

    def layout_item(self, item: s.LayoutItem) -> str:
        if item.value is None:
            return item.name
        if not isinstance(item.value, s.Literal):
            self.require(ENHANCED_LAYOUTS, item.value.span, f"layout({item.name}) with a value that is not a literal")
        return f"{item.name} = {self.text(item.value)}"

    def type(self, type: Type | None, span: Span) -> str:
        element, dimensions = self.split_type(type, span)
        return element + dimensions

    def split_type(self, type: Type | None, span: Span) -> tuple[str, str]:
        """What comes before a declared name, and what after."""
        if type is None:
            raise self.refuse(span, "this declaration")
        return self._element(types.innermost(type), span), "".join(f"[{n or ''}]" for n in types.lengths(type))

    def _element(self, type: Type, span: Span) -> str:
        vulkan = self.target.api == "vulkan"
        match type:
            case Numeric():
                self.require(targets.SCALARS.get(type.scalar), span, f"the type {type}")
            case StructType():
                return self.struct_names.get(type) or self.survey.name(type.name)
            case Reference():
                self.require(extension("GL_EXT_buffer_reference"), span, "buffer references")
                self.enable("GL_EXT_buffer_reference2", span)
                self.enable("GL_EXT_buffer_reference_uvec2", span)
            case Opaque() if type is types.ATOMIC_COUNTER and vulkan:
                raise self.refuse(span, "atomic counters", "use atomicAdd on a uint in a buffer")
            case Opaque() if type.name in _SEPARATE_SAMPLERS and not vulkan:
                return "int"  # a stand-in, since the texture is given the sampler's state
            case Opaque() if (separate := _SEPARATE_TEXTURE.fullmatch(type.name)) and not vulkan:
                return self.word(f"{separate[1]}sampler{separate[2]}", span)
            case Opaque() if "subpassInput" in type.name and not vulkan:
                return type.name.replace("subpassInput", "sampler2D")
            case Opaque() if type.name == "samplerExternalOES" and self.target.api != "es":
                return "sampler2D"
            case Opaque():
                self.word(type.name, span)
        return type.name

    def is_constant(self, expression: s.Expression) -> bool:
        callees = set()
        for node in nodes(expression):
            if isinstance(node, s.Call):
                callees.add(node.callee)
                name = node.callee.text if isinstance(node.callee, s.Name) else ""
                if self.survey.functions(node) or (node.parameters is not None and _NEVER_CONSTANT.fullmatch(name)):
                    return False
            elif isinstance(node, s.Name) and node not in callees:
                is_type_or_limit = not node.text.startswith("gl_") or node.text.startswith(_CONSTANT_VARIABLES)
                if not self.constant.get(node.text, is_type_or_limit):
                    return False
            elif isinstance(node, s.Step | s.Assignment) or (isinstance(node, s.Binary) and node.operator == ","):
                return False
        return True

    def text(self, node: s.Expression, least: int = SEQUENCE) -> str:
        """In parentheses if it binds less tightly than `least`."""
        text, binds = self._print(node)
        return text if binds >= least else f"({text})"

    def as_type(self, node: s.Expression, type: Type | None, least: int = ASSIGNMENT) -> str:
        return self._as_scalar(node, type.scalar if isinstance(type, Numeric) else None, least)

    def _as_scalar(self, node: s.Expression, scalar: Scalar | None, least: int) -> str:
        if scalar is None or not isinstance(node.type, Numeric) or node.type.scalar is scalar:
            return self.text(node, least)
        if isinstance(node, s.Literal) and re.fullmatch(r"0|[1-9]\d{0,8}", node.text) and scalar in (F32, U32):
            return node.text + (".0" if scalar is F32 else "u")
        return f"{self.type(node.type.of(scalar), node.span)}({self.text(node, ASSIGNMENT)})"

    def _print(self, node: s.Expression) -> tuple[str, int]:
        match node:
            case s.Name():
                return self._name(node), POSTFIX
            case s.Literal():
                self.type(node.type or types.INT, node.span)
                return re.sub(r"^(\d+)([fF])$", r"\1.0\2", node.text), POSTFIX
            case s.String():
                return '"' + "".join(piece[1:-1] for piece in node.pieces) + '"', POSTFIX
            case s.Index(index=s.Expression() as index):
                self._check_subscript(node, index)
                return f"{self.text(node.base, POSTFIX)}[{self.text(index)}]", POSTFIX
            case s.Select():
                return self._select(node), POSTFIX
            case s.Call():
                return self._call(node), POSTFIX
            case s.InitialiserList(items=[]):
                self.require(extension("GL_EXT_null_initializer"), node.span, "an empty initialiser")
                return "{}", POSTFIX
            case s.InitialiserList():
                return self._construct(node, node.items), POSTFIX
            case s.Step(postfix=True):
                return self.text(node.operand, POSTFIX) + node.operator, POSTFIX
            case s.Step() | s.Unary():
                return node.operator + self.text(node.operand, POSTFIX), PREFIX
            case s.Binary():
                return self._binary(node)
            case s.Assignment():
                type = None if node.operator in ("<<=", ">>=") else node.target.type
                return f"{self.text(node.target, PREFIX)} {node.operator} {self.as_type(node.value, type)}", ASSIGNMENT
            case s.Conditional():
                then, otherwise = (self.as_type(arm, node.type, CONDITIONAL) for arm in (node.then, node.otherwise))
                return f"{self.text(node.condition, 0)} ? {then} : {otherwise}", CONDITIONAL
        raise self.refuse(node.span, "this expression")

    def _check_subscript(self, node: s.Index, index: s.Expression) -> None:
        element = types.innermost(node.type) if node.type else None
        is_block = isinstance(element, StructType) and element.is_block
        if (is_block or isinstance(element, Opaque)) and not self.is_constant(index):
            is_storage = _root(node) in self.storage_blocks
            needs = Needs(400, None) if is_storage else _GPU_SHADER5
            self.require(needs, index.span, "an array of resources whose index is not constant")
        if isinstance(node.base.type, ArrayType) and _root(node) in self.outputs and not self.is_constant(index):
            self.require(Needs(130, None), index.span, "an array of outputs whose index is not constant")

    def _name(self, node: s.Name) -> str:
        name = self.survey.name(node.text)
        if node.text in self.constant or name != node.text:
            return name
        return self.replacements.get(name) or self.word(name, node.span)

    def _select(self, node: s.Select) -> str:
        base = node.base.type
        if isinstance(base, Numeric) and base.is_scalar:  # ES cannot swizzle scalars
            scalar = self.text(node.base, POSTFIX)
            return scalar if len(node.name) == 1 else f"{types.numeric(base.scalar, len(node.name))}({scalar})"
        return (
            f"{self.text(node.base, POSTFIX)}.{node.name if isinstance(base, Numeric) else self.survey.name(node.name)}"
        )

    def _binary(self, node: s.Binary) -> tuple[str, int]:
        if node.operator == ",":
            return f"{self.text(node.left)}, {self.text(node.right, ASSIGNMENT)}", SEQUENCE
        left, right, binds, scalar = node.left.type, node.right.type, PRECEDENCE[node.operator], None
        if isinstance(left, Numeric) and isinstance(right, Numeric) and node.operator not in ("<<", ">>"):
            scalar = conversions.common_scalar(left.scalar, right.scalar)
        operands = self._as_scalar(node.left, scalar, binds), self._as_scalar(node.right, scalar, binds + 1)
        return f" {node.operator} ".join(operands), binds

    def _call(self, node: s.Call) -> str:
        callee = node.callee
        if isinstance(callee, s.Select):
            if isinstance(callee.base.type, Numeric):  # ES has `length()` only for arrays
                return str(types.child_count(callee.base.type))
            return f"{self.text(callee.base, POSTFIX)}.length()"
        if functions := self.survey.functions(node):
            outputs = [not {"out", "inout"}.isdisjoint(words_of(each)) for each in parameters_of(functions[0])]
            return f"{self.survey.name(functions[0].name)}({self._arguments(node, outputs)})"
        if isinstance(callee, s.Name) and (node.parameters is not None or not self._names_a_type(callee, node.type)):
            return self._built_in(callee.text, node)
        if isinstance(node.type, Opaque) and self.target.api != "vulkan":
            return self._combine(node)
        return self._construct(node, node.arguments)

    @staticmethod
    def _names_a_type(name: s.Name, type: Type | None) -> bool:
        return type is not None and (name.text == type.name or name.text in types.NAMED)

    def _construct(self, node: s.Expression, items: Sequence[s.Expression]) -> str:
        type = node.type
        wanted = [
            types.child_type(type, position) if isinstance(type, StructType | ArrayType) else None
            for position in range(len(items))
        ]
        return f"{self.type(type, node.span)}({', '.join(map(self.as_type, items, wanted))})"

    def _combine(self, node: s.Call) -> str:
        """OpenGL has no separate samplers, so `sampler2D(texture, sampler)` becomes its texture."""
        texture, sampler = node.arguments
        if "Shadow" in str(node.type):
            raise self.refuse(node.span, "a separate shadow sampler", f"declare a uniform {node.type}")
        self.samplers.append((_root(texture), _root(sampler), node.span))
        return self.text(texture, POSTFIX)

    def _arguments(self, node: s.Call, outputs: Sequence[bool]) -> str:
        texts = []
        for position, argument in enumerate(node.arguments):
            type = node.parameters[position] if position < len(node.parameters or ()) and node.parameters else None
            is_output = position < len(outputs) and outputs[position]
            if is_output and isinstance(type, Numeric) and type is not argument.type:
                self.require(Needs(400, None), argument.span, f"an 'out {type}' that is given a {argument.type}")
            texts.append(self.as_type(argument, None if is_output else type))
        return ", ".join(texts)

    def _built_in(self, name: str, node: s.Call) -> str:
        if self.replacements.get(name) == "":  # the function gives its first argument back
            return self.text(node.arguments[0], POSTFIX)
        if name == "subpassLoad" and self.target.api != "vulkan":
            attachment, *sample = (self.text(argument, ASSIGNMENT) for argument in node.arguments)
            return f"texelFetch({attachment}, ivec2(gl_FragCoord.xy), {sample[0] if sample else 0})"
        modern, spelled = self.replacements.get(name) or modern_name(name), tuple(map(str, node.parameters or ()))
        overloads = library.overloads(modern)
        overload = next((each for each in overloads if tuple(p.type for p in each.parameters) == spelled), None)
        needs = targets.needs_of_word(modern) or (overload.row.needs if overload else None)
        self.require(needs, node.span, f"{name}({', '.join(spelled)})")
        if name == "textureGatherOffset" and not all(
            map(self.is_constant, node.arguments[2 + ("Shadow" in spelled[0]) :])
        ):
            self.require(_GPU_SHADER5, node.span, "an offset that is not constant")
        if name.startswith("subgroup"):
            self._require_subgroup_types(node)
        if "atomic" in name.lower() and isinstance(node.type, Numeric) and node.type.scalar not in (I32, U32):
            self.require(targets.needs_of_atomic(name, node.type.scalar), node.span, f"{name} on a {node.type}")
        if self.target.api == "vulkan" and any(_SEPARATE_TEXTURE.fullmatch(type) for type in spelled):
            self.enable("GL_EXT_samplerless_texture_functions", node.span)
        outputs = ["out" in parameter.qualifier for parameter in overload.parameters] if overload else []
        text = f"{modern}({self._arguments(node, outputs)})"
        return f"vec4(vec3({text}), 1.0)" if name.startswith("shadow") and node.type is not types.FLOAT else text

    def _require_subgroup_types(self, node: s.Call) -> None:
        type = node.arguments[0].type if node.arguments else None
        if isinstance(type, Numeric) and type.scalar in targets.SCALARS and type.scalar is not F64:
            needs = extension(f"GL_EXT_shader_subgroup_extended_types_{type.scalar.value.removeprefix('u')}")
            self.require(needs, node.span, f"subgroup operations on a {type}")


def _root(node: s.Expression) -> str:
    """The variable that an element is taken from."""
    while isinstance(node, s.Index):
        node = node.base
    return node.text if isinstance(node, s.Name) else ""
