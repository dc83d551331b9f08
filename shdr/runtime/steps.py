"""Launches, steps whose arguments are bound, and pipelines of steps."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shdr.engines.dispatch import Grid, Repeat, leaves, unrolled
from shdr.engines.stopping import Stop, deadline
from shdr.ir.frame import Variant
from shdr.ir.program import Program
from shdr.runtime import addresses, pickles, tensors
from shdr.runtime.arrays import describe
from shdr.runtime.binding.state import Binding, Slot
from shdr.runtime.runner import Loaded, Runner
from shdr.support.errors import BindingError
from shdr.support.lazy import cached_property

if TYPE_CHECKING:
    from concurrent.futures import Future

Run = Callable[[Stop], None]


class Launch:
    """A kernel with a size. Call it with the shader's arguments, or `bind` them."""

    def __init__(self, kernel: Loaded, grid: Grid | None) -> None:
        self.kernel, self.grid = kernel, grid
        self._runner = kernel.runner

    def __call__(self, /, *args: object, **kwargs: object) -> None:
        call(self._runner, self._runner.binder.start(args, kwargs), self.grid)

    def bind(self, /, *args: object, **kwargs: object) -> Step:
        """Checks the arguments once. The step keeps the arrays, and sees what they hold at each run."""
        return Step(self, self._runner.binder.start(args, kwargs))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.reduced("Launch", kernel=self.kernel, grid=self.grid and tuple(self.grid))

    def __repr__(self) -> str:
        size = f"over {'x'.join(map(str, self.grid.size))}" if self.grid else "over what it writes"
        return f"<shdr launch of {self._runner.program.name!r} {size}>"


def _restored_launch(kernel: Loaded, grid: tuple[Any, ...] | None) -> Launch:
    return Launch(kernel, Grid(*grid) if grid else None)


def call(runner: Runner, binding: Binding, grid: Grid | None) -> None:
    dispatch, stop = runner.dispatch(binding, grid), Stop()
    if runner.options.timeout is None:
        runner.call(binding, dispatch, stop)
    else:
        with deadline(stop, runner.options.timeout, runner.program.name):
            runner.call(binding, dispatch, stop)


class _Bound:
    """A step's arguments at one time. They never change, so that submitted work is safe from `update`."""

    def __init__(self, runner: Runner, grid: Grid | None, binding: Binding) -> None:
        self.runner, self.grid, self.binding = runner, grid, binding
        self.dispatch = runner.dispatch(binding, grid)

    def is_plain(self, by_address: bool) -> bool:
        """Whether nothing has to happen around a run. Arrays with an address come and go, so each run binds them."""
        runner = self.runner
        return not (self.binding.volatile or runner.instrumented or (by_address and runner.usage.followed))

    @cached_property
    def job(self) -> Any:
        return self.runner.engine.job(self.dispatch)

    def run_afresh(self, stop: Stop) -> None:
        binding = self.runner.binder.restart(self.binding.values.items())
        self.runner.call(binding, self.runner.dispatch(binding, self.grid), stop)


_Tree = Sequence[_Bound | Repeat[_Bound]]


class _Plan:
    """Steps in order. Each run of plain steps on one engine is handed to that engine whole."""

    def __init__(self, tree: _Tree) -> None:
        self._tree = tree
        runners = [bound.runner for bound in leaves(tree)]
        self._timeout = min(filter(None, (runner.options.timeout for runner in runners)), default=None)
        self._name = runners[0].program.name if len(set(runners)) == 1 else "the pipeline"
        self._follows_addresses = any(runner.usage.followed for runner in runners)
        self._written_tensors = [tensor for bound in leaves(tree) for tensor in bound.binding.written_tensors]
        self._run: Run | None = None

    def run(self, stop: Stop) -> None:
        if self._written_tensors:
            tensors.count_writes(self._written_tensors)
        if self._follows_addresses and addresses.in_use():
            self._run, self._follows_addresses = _joined(self._tree, by_address=True), False
        elif self._run is None:
            self._run = _joined(self._tree, by_address=False)
        if self._timeout is None:
            self._run(stop)
        else:
            with deadline(stop, self._timeout, self._name):
                self._run(stop)
        if stop.value:
            stop.raise_if_requested()


def _joined(tree: _Tree, by_address: bool) -> Run:
    runs: list[Run | Repeat[Run]] = []
    for engine, group in itertools.groupby(tree, lambda node: _common_engine(node, by_address)):
        if engine is not None:
            runs.append(engine.chain(_mapped(list(group), operator.attrgetter("job"))))
            continue
        for node in group:
            if isinstance(node, Repeat):
                runs.append(Repeat([_joined(node.body, by_address)], node.count))
            else:
                runs.append(node.run_afresh)
    if len(runs) == 1 and not isinstance(runs[0], Repeat):
        return runs[0]

    def run(stop: Stop) -> None:
        for each in unrolled(runs):
            stop.raise_if_requested()
            each(stop)

    return run


def _common_engine(node: _Bound | Repeat[_Bound], by_address: bool) -> Any:
    """The class of the one engine that can run all of a node without help, if there is one."""
    engines = {type(bound.runner.engine) if bound.is_plain(by_address) else None for bound in leaves([node])}
    return engines.pop() if len(engines) == 1 else None


def _mapped(tree: Sequence[Any], change: Callable[[Any], Any]) -> list[Any]:
    return [
        Repeat(_mapped(node.body, change), node.count) if isinstance(node, Repeat) else change(node) for node in tree
    ]


class _Runnable:
    _nodes: Sequence[Step | Repeat[Step]]

    def _plan(self) -> _Plan:
        raise NotImplementedError

    def __call__(self) -> None:
        """Runs, and returns when all is written."""
        self._plan().run(Stop())

    def submit(self) -> Future[None]:
        """Runs in the background, after all work submitted earlier, with the arguments that are bound now."""
        from shdr.runtime import background

        return background.submit(self._plan().run)

    def __rshift__(self, following: Step | Pipeline) -> Pipeline:
        return Pipeline([self, following])

    def __rrshift__(self, preceding: Step | Pipeline) -> Pipeline:
        return Pipeline([preceding, self])

    def repeat(self, count: int) -> Pipeline:
        """A pipeline that runs this `count` times."""
        if not hasattr(count, "__index__") or not 0 <= operator.index(count) < 1 << 63:
            raise BindingError(f"repeat takes a whole number, 0 or more, not {describe(count)}")
        return _pipeline([Repeat(self._nodes, operator.index(count))] if count and self._nodes else [])


class Step(_Runnable):
    """A launch with its arguments checked. `step()` runs it, and `step >> other` is a pipeline."""

    def __init__(self, launch: Launch, binding: Binding) -> None:
        self._launch = launch
        binding.values = _kept(binding)
        self._adopt(binding)

    def _adopt(self, binding: Binding) -> None:
        bound = _Bound(self._launch.kernel.runner, self._launch.grid, binding)
        self._bound, self._current = bound, _Plan([bound])

    @property
    def _nodes(self) -> Sequence[Step]:  # type: ignore[override]
        return (self,)

    def _plan(self) -> _Plan:
        return self._current

    def update(self, /, *args: object, **kwargs: object) -> None:
        """Changes some arguments, also for the pipelines that hold this step. If it raises, nothing has changed."""
        binder = self._bound.runner.binder
        changes = _kept(binder.start(args, kwargs))
        kept = [(slot, value) for slot, value in self._bound.binding.values.items() if slot not in changes]
        self._adopt(binder.restart([*kept, *changes.items()]))

    @property
    def kernel(self) -> Any:
        return self._launch.kernel

    @property
    def grid(self) -> Grid:
        return self._bound.dispatch.grid

    def compiled(self) -> tuple[Program, Variant]:
        """What a CPU engine compiles for this step."""
        runner, dispatch = self._bound.runner, self._bound.dispatch
        variant_for = getattr(runner.engine, "variant", runner.variants.variant)
        return runner.variants.program, variant_for(dispatch)

    def __reduce__(self) -> tuple[Any, ...]:
        _require_picklable([self])
        values = [(slot.name, value) for slot, value in self._bound.binding.values.items()]
        return pickles.reduced("Step", launch=self._launch, values=values)

    def __repr__(self) -> str:
        return repr(self._launch).replace("launch", "step", 1)


def _kept(binding: Binding) -> dict[Slot, object]:
    return {slot: slot.kept(value) for slot, value in binding.values.items()}


def _require_picklable(steps: Iterable[Step]) -> None:
    from shdr.runtime.binding.aliasing import require_separable

    require_separable(step._bound.binding for step in steps)


def _rebound(launch: Launch, values: list[tuple[str, object]]) -> Step:
    binder = launch.kernel.runner.binder
    return Step(launch, binder.restart([(binder.slot(name), value) for name, value in values]))


@dataclass(frozen=True, slots=True)
class _Planned:
    bounds: list[_Bound]
    plan: _Plan


class Pipeline(_Runnable):
    """Steps that run in order, with no return to Python between them. The shortest `timeout` holds for the whole."""

    def __init__(self, steps: Iterable[_Runnable] = ()) -> None:
        nodes: list[Step | Repeat[Step]] = []
        for step in steps:
            if not isinstance(step, _Runnable):
                raise TypeError(f"a pipeline is made of bound steps, not of {describe(step)}; use .bind(...)")
            nodes += step._nodes
        self._nodes = nodes
        self._planned: _Planned | None = None

    @cached_property
    def _steps(self) -> list[Step]:
        return list(dict.fromkeys(leaves(self._nodes)))

    def _plan(self) -> _Plan:
        bounds, planned = [step._bound for step in self._steps], self._planned
        if planned is None or planned.bounds != bounds:
            planned = self._planned = _Planned(bounds, _Plan(_mapped(self._nodes, operator.attrgetter("_bound"))))
        return planned.plan

    def __reduce__(self) -> tuple[Any, ...]:
        _require_picklable(self._steps)
        return pickles.reduced("Pipeline", nodes=_plain(self._nodes))

    def __repr__(self) -> str:
        return f"<shdr pipeline {_spelled(self._nodes)}>"


def _pipeline(nodes: Sequence[Step | Repeat[Step]]) -> Pipeline:
    pipeline = Pipeline()
    pipeline._nodes = nodes
    return pipeline


def _plain(nodes: Sequence[Step | Repeat[Step]]) -> list[Any]:
    return [(_plain(node.body), node.count) if isinstance(node, Repeat) else node for node in nodes]


def _restored_pipeline(nodes: list[Any]) -> Pipeline:
    return Pipeline(node if isinstance(node, Step) else _restored_pipeline(node[0]).repeat(node[1]) for node in nodes)


def _spelled(nodes: Sequence[Step | Repeat[Step]]) -> str:
    return " >> ".join(
        f"({_spelled(node.body)}).repeat({node.count})" if isinstance(node, Repeat) else repr(node.kernel.program.name)
        for node in nodes
    )
