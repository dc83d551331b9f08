"""Arrays of storage blocks. A variable subscript chooses a buffer's number, so that each access is built only once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shdr.front.glsl.storage import Stored, member_access
from shdr.front.glsl.types import StructType, child_type
from shdr.front.glsl.values import Group, Operand, checked_index
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, Memory, Region
from shdr.ir.ops import Op
from shdr.ir.types import U32

_MOST_BRANCHES = 4  # up to this length, an access is repeated for each block, where it knows its buffer


@dataclass(slots=True)
class StorageBlocks(Group):
    def element(self, builder: Builder, index: Expr) -> Operand:
        block = child_type(self.type)
        if not isinstance(block, StructType) or len(self.children) <= _MOST_BRANCHES:
            return Group.element(self, builder, index)
        index = checked_index(builder, index, len(self.children), self.access)
        members = []
        for position, member in enumerate(block.members):
            options = [each for child in self.children if isinstance(each := child.child(position), Stored)]
            access = member_access(self.access, member)
            members.append(replace(options[0], memory=_region(builder, options, index), access=access))
        return Group(block, members, self.access)


def _region(builder: Builder, options: Sequence[Stored], index: Expr) -> Expr:
    """Past the end, the number that stands for no memory."""
    region: Expr = Const(U32, 0)
    for position, option in enumerate(options):
        assert isinstance(option.memory, Memory)
        is_hit = builder.apply(Op.EQ, index, Const(U32, position))
        region = builder.keep(builder.apply(Op.SELECT, is_hit, Region(option.memory), region))
    return region
