"""Times PyTorch for the benchmark: one JSON request on each line of input, and one reply to each."""

import json
import os
import resource
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from graphs import GRAPHS
from suite import REFERENCES, SUITE
from torch import Tensor

Message = dict[str, Any]
Call = Callable[[], Any]

FLOATS = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
TYPES = FLOATS | {"boolean": torch.bool, "i8": torch.int8, "u8": torch.uint8, "i32": torch.int32, "i64": torch.int64}
# An error above these is another function, or a lower precision such as TF32. Other types must be exact.
TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2, torch.float32: 1e-4, torch.float64: 1e-10}
# The calls that autotune's kernels get for the last-level cache to settle.
SETTLING_CALLS, SETTLING_SECONDS = 10, 10e-3


class CPUClock:
    def time(self, call: Call) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start


class GPUClock:
    """Times as autotune does: from a flushed L2 cache, with the launches queued behind a waiting kernel."""

    WAIT_CYCLES = 2_000_000

    def __init__(self, device: torch.device) -> None:
        self.flush = torch.empty(2 * torch.cuda.get_device_properties(device).L2_cache_size, dtype=torch.uint8, device=device)
        self.start, self.stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)

    def time(self, call: Call) -> float:
        self.flush.zero_()
        torch.cuda._sleep(self.WAIT_CYCLES)
        self.start.record()
        call()
        self.stop.record()
        self.stop.synchronize()
        return float(self.start.elapsed_time(self.stop)) / 1e3


def as_list(result: Any) -> list[Tensor]:
    return result if isinstance(result, list) else [result]


def widened(value: Any) -> Any:
    return value.to(torch.float64, copy=True) if torch.is_tensor(value) and value.is_floating_point() else value


def page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def wait_until_idle() -> None:
    """Waits for OpenMP's threads to stop spinning, as they would take cores from whoever is timed next."""
    window = 0.012
    for _ in range(200):
        before = time.process_time()
        time.sleep(window)
        if time.process_time() - before < window / 10:
            return
    raise RuntimeError("PyTorch's threads never go to sleep: unset OMP_WAIT_POLICY")


class Problem:
    """One workload with its inputs, and the calls that have been shown to compute it."""

    def __init__(self, name: str, inputs: list[Any], clock: CPUClock | GPUClock) -> None:
        known = SUITE | GRAPHS
        if name not in known:
            raise ValueError(f"{name} has no formula in PyTorch: add one to bench/peer/graphs.py")
        self.name, self.workload, self.inputs, self.clock = name, known[name], inputs, clock
        self.originals = {position: inputs[position].clone() for position in self.workload.updates}
        self.exact = as_list(self.workload.formula(*map(widened, inputs)))
        self.calls: dict[str, Call] = {}

    def restore(self) -> None:
        for position, original in self.originals.items():
            self.inputs[position].copy_(original)

    def error(self, outputs: list[Tensor]) -> float:
        """The largest difference from float64, as a share of the largest value."""
        exact = self.exact
        if self.name in REFERENCES:
            exact = [REFERENCES[self.name](*map(widened, [outputs[0], *self.inputs]))]
        worst = 0.0
        for got, want in zip(outputs, exact, strict=True):
            # Attention on a GPU puts the heads innermost, at no less cost.
            if got.shape != want.shape or not (got.is_contiguous() or self.name.endswith("attention")):
                raise ValueError(f"the result has shape {tuple(got.shape)} and strides {got.stride()}")
            want = want.double()
            error = float((got - want).abs_().max() / want.abs().max().clamp(min=1e-300))
            if not error <= TOLERANCES.get(got.dtype, 0.0):
                raise ValueError(f"the result is {error:.2g} away from PyTorch's in float64")
            worst = max(worst, error)
        return worst

    def check(self, call: Call) -> float:
        self.restore()
        return self.error(as_list(call()))

    def sample(self, call: Call, count: int) -> list[float]:
        seconds = []
        for _ in range(count):
            self.restore()
            seconds.append(self.clock.time(call))
        return seconds

    def fastest_eager(self, like: Tensor) -> tuple[str, Call]:
        has_onednn = like.is_cpu and like.dtype != torch.float64
        ways = self.workload.ways | (self.workload.cpu_ways if has_onednn else {})
        spare = torch.empty_like(like)
        calls: dict[str, Call] = {"formula": partial(self.workload.formula, *self.inputs)}
        calls |= {name: partial(way, spare, *self.inputs) for name, way in ways.items()}
        best = dict.fromkeys(calls, float("inf"))
        for _ in range(3 if ways else 0):
            for name, call in calls.items():
                try:
                    best[name] = min(best[name], *self.sample(call, 2))
                except RuntimeError as refusal:  # oneDNN has 16-bit products only on some cores
                    print(f"PyTorch cannot run the way {name!r}: {refusal}", file=sys.stderr)
        way = min(best, key=best.__getitem__)
        return way, calls[way]

    def compiled(self, like: Tensor) -> tuple[str, Call]:
        way = "inductor"
        if like.is_cpu:
            from torch._inductor.cpu_vec_isa import pick_vec_isa

            if not pick_vec_isa():
                raise RuntimeError("torch.compile finds no vector instructions: install conda-forge's gxx beside Python")
            way += f" {pick_vec_isa()}"
        torch.compiler.reset()
        return way, partial(torch.compile(self.workload.formula, fullgraph=True, dynamic=False), *self.inputs)


class Server:
    """Each public method answers the request of its name."""

    problem: Problem

    def start(self, device: str, threads: int) -> Message:
        self.device = torch.device(device)
        torch.set_grad_enabled(False)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device.index or 0)
            self.clock: CPUClock | GPUClock = GPUClock(self.device)
        else:
            torch.set_num_threads(threads)
            self.clock = CPUClock()
        return {"version": torch.__version__}

    def load(self, workload: str, inputs: list[Message], outputs: list[Message]) -> Message:
        """Takes a problem and autotune's answer to it, which shows that the two sides mean the same function."""
        self.problem = Problem(workload, [self._read(value) for value in inputs], self.clock)
        self.answer = [self._read(value) for value in outputs]
        return {"error": self.problem.error(self.answer)}

    def precompile(self, workload: str, inputs: list[Message]) -> Message:
        values = [self._read(value) for value in inputs]
        Problem(workload, values, self.clock).compiled(next(filter(torch.is_tensor, values)))[1]()
        return {}

    def prepare(self, side: str) -> Message:
        choose = {"eager": self.problem.fastest_eager, "compile": self.problem.compiled}[side]
        way, call = choose(self.answer[0])
        error = self.problem.check(call)
        self.problem.sample(call, 2)
        self.problem.calls[side] = call
        return {"way": way, "error": error}

    def sample(self, side: str, count: int) -> Message:
        call = self.problem.calls[side]
        [first] = self.problem.sample(call, 1)
        if self.device.type == "cpu":
            self.problem.sample(call, min(SETTLING_CALLS, int(SETTLING_SECONDS / first)))
        before = page_faults()
        seconds = self.problem.sample(call, count)
        return {"seconds": seconds, "page_faults": page_faults() - before}

    def _read(self, value: Message) -> Any:
        if "scalar" in value:
            return value["scalar"]
        if "shape" in value:
            return torch.rand(value["shape"], device=self.device).to(TYPES[value["type"]])
        return torch.from_numpy(np.load(value["file"])).to(self.device, TYPES[value["type"]], copy=True)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    server = Server()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = getattr(server, request["method"])(**request["arguments"])
            if server.device.type == "cpu":
                wait_until_idle()
        except Exception as failure:  # noqa: BLE001 (the benchmark reports it and goes on)
            traceback.print_exc()
            reply = {"failure": f"{type(failure).__name__}: {failure}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
