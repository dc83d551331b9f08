"""Makes a failing shader small, by edits that keep it failing in the same way."""

from functools import partial

from .tree import Body, Node, expression


def shrink(case, still_fails):
    """Edits `case.tree` in place. Statements go first, since each takes many expressions with it."""
    for edits in (_statement_edits, _expression_edits, _statement_edits):
        while _sweep(case.tree, partial(edits, case.world.dialect), still_fails):
            pass


def _sweep(node, edits, still_fails):
    """Tries each edit once, from the top down and last to first. Gives whether any was kept."""
    improved = False
    for index in reversed(range(len(node.children))):
        child = node.children[index]
        for replacement in edits(node, child):
            node.children[index : index + 1] = replacement
            if still_fails():
                improved = True
                break
            node.children[index : index + len(replacement)] = [child]
        else:
            improved |= _sweep(child, edits, still_fails)
    return improved


def _statement_edits(dialect, parent, child):
    if isinstance(parent, Body):
        yield []
        yield from (body.children for body in child.children if isinstance(body, Body) and body.children)


def _expression_edits(dialect, parent, child):
    if isinstance(child, Node) and child.type and child.children:
        one = dialect.literal(child.type.component, 1.0 if child.type.kind == "f" else 1)
        yield [expression(child.type, one if child.type.count == 1 else dialect.construct(child.type, one))]
        yield from ([operand] for operand in child.children if operand.type == child.type)
