"""Tunes a few workloads briefly, exports them, and checks the C++ launcher and the PyTorch operators. It goes on past a failure."""

from __future__ import annotations

import argparse
import importlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
N = 1 << 20


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} gave status {done.returncode}:\n{done.stdout}")
    return done.stdout


def export(autotune: Path, device: str, out: Path, examples: Path) -> None:
    common: list[str | Path] = [autotune, "--device", device, "--db", out / "exports.db"]
    handwritten = [examples / "fir.star"] if device != "cpu" else []
    run(
        *common,
        "tune",
        "softmax",
        "sum",
        "adam",
        "dropout_residual",
        *handwritten,
        "--set",
        f"rows=256,cols=1024,n={N}",
        "--trials",
        "1",
    )
    run(*common, "tune", "matmul", "--set", "m=512,n=512,k=512,dtype=f16", "--trials", "1")
    notes = [line for line in run(*common, "export", "--out", out / "kernels").splitlines() if not line.startswith("Wrote")]
    print(*notes, run("sh", out / "kernels" / "build.sh"), sep="\n", end="")


def call_from_cxx(device: str, out: Path) -> str:
    nvcc = os.environ.get("NVCC") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    compiler = ["c++", "-pthread"] if device == "cpu" else [nvcc, "-x", "cu"]
    kernels = out / "kernels"
    run(*compiler, "-I", kernels, "-c", HERE / "launcher.cpp", "-o", out / "launcher.o")
    run(compiler[0], out / "launcher.o", kernels / "build" / "libautotune.a", "-lpthread", "-o", out / "launcher")
    return run(out / "launcher")


class Checks:
    """Each method whose name starts with check_ raises if it finds a fault."""

    def __init__(self, torch: Any, ops: Any, device: str) -> None:
        self.torch, self.ops, self.device = torch, ops, torch.device(device)

    def random(self, *shape: int) -> Any:
        return self.torch.randn(*shape, device=self.device)

    def expect(self, kind: str, got: Any, want: Any, **tolerance: float) -> None:
        self.torch.testing.assert_close(got, want, **tolerance)
        chosen = self.ops.last_kernel(self.device.type)
        assert chosen.startswith(kind), f"the kernel was {chosen}"

    def check_tuned_and_general_sizes(self) -> None:
        for kind, shape in ("tuned", (256, 1024)), ("general", (33, 777)), ("general", (1, 1)), ("general", (0, 5)):
            x = self.random(*shape)
            self.expect(kind, self.ops.softmax(x), x.softmax(-1))

    def check_strides_and_alignment(self) -> None:
        for x in self.random(1024, 256).T, self.random(256 * 1024 + 1)[1:].view(256, 1024):
            self.expect("tuned", self.ops.softmax(x), x.softmax(-1))

    def check_half_precision_matmul(self) -> None:
        for kind, (m, n, k) in ("tuned", (512, 512, 512)), ("general", (130, 67, 301)):
            a, b = self.random(m, k).half(), self.random(k, n).half()
            self.expect(kind, self.ops.matmul(a, b), (a.double() @ b.double()).half(), rtol=2e-3, atol=2e-2)

    def check_updates_in_place(self) -> None:
        for kind, n in ("tuned", N), ("general", 1001):
            p, g, m, v = self.random(n + 1)[1:], self.random(n), self.random(n), self.random(n).abs() + 0.1
            new_m, new_v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            new_p = p - 0.5 * new_m / (new_v.sqrt() + 1e-8)
            self.ops.adam(p, g, m, v, lr=0.5, correction1=1.0, correction2=1.0)
            self.expect(kind, (p, m, v), (new_p, new_m, new_v))

    def check_random_numbers(self) -> None:
        x = self.torch.ones(256, 1024, device=self.device)
        draws = []
        for seed in 1, 2, 1:
            self.torch.manual_seed(seed)
            draws.append(self.ops.dropout_residual(x, x * 0))
        assert draws[0].equal(draws[2]) and not draws[0].equal(draws[1]), "the seed does not decide the numbers"
        assert abs((draws[0] == 0).float().mean().item() - 0.1) < 0.01, "a tenth should be dropped"

    def check_torch_compile(self) -> None:
        def model(x: Any, p: Any, m: Any, v: Any) -> Any:
            y = self.ops.softmax(x.T * 2)
            self.ops.adam(p, y.flatten(), m, v)
            return y + self.ops.sum(p)

        compiled = self.torch.compile(model, fullgraph=True, dynamic=True)
        for rows, cols in (40, 24), (9, 13):
            given = [self.random(rows, cols), *(self.random(rows * cols).abs() for _ in range(3))]
            copies = [tensor.clone() for tensor in given]
            self.expect("general", (compiled(*given), given), (model(*copies), copies), rtol=1e-4, atol=1e-5)


class GpuChecks(Checks):
    def check_a_side_stream(self) -> None:
        x, stream = self.random(256, 1024), self.torch.cuda.Stream()
        late = self.torch.zeros_like(x)
        self.torch.cuda.synchronize()
        with self.torch.cuda.stream(stream):
            self.torch.cuda._sleep(200_000_000)  # a kernel on any other stream would run before the copy
            y = self.ops.softmax(late.copy_(x))
        stream.synchronize()
        self.expect("tuned", y, x.softmax(-1))

    def check_a_cuda_graph(self) -> None:
        x, graph = self.random(N + 1)[1:].round_(), self.torch.cuda.CUDAGraph()
        self.ops.sum(x)
        with self.torch.cuda.graph(graph):
            total = self.ops.sum(x)
        for _ in range(2):
            x.add_(1)
            graph.replay()
            self.expect("tuned", total, x.sum())

    def check_a_handwritten_kernel(self) -> None:
        x, taps = self.random(N + 8), self.random(9)
        self.expect("tuned", self.ops.fir(x, taps), (x.unfold(0, 9, 1) * taps).sum(-1), rtol=1e-4, atol=1e-4)


def attempt(name: str, check: Callable[[], str | None]) -> bool:
    started = time.monotonic()
    try:
        print(check() or "", f"ok      {name} ({time.monotonic() - started:.1f} s)", sep="", flush=True)
    except Exception as error:  # noqa: BLE001
        print(f"FAILED: {name}: {type(error).__name__}: {error}", flush=True)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--autotune", type=Path, default=HERE.parent / "autotune", help="the program")
    parser.add_argument("--examples", type=Path, default=HERE, help="the folder of fir.star")
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or cpu")
    parser.add_argument("--out", type=Path, required=True, help="a folder to work in")
    args = parser.parse_args()
    out = args.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as background:
        exported = background.submit(
            attempt, "tune, export and build", lambda: export(args.autotune.resolve(), args.device, out, args.examples)
        )
        torch = importlib.import_module("torch")
        if args.device.startswith("cuda:"):
            torch.cuda.set_device(args.device)
        torch.compile(lambda x: x * 2)(torch.ones(8, device=args.device))  # its slow start overlaps the tuning
        if not exported.result():
            return 1
        from_cxx = background.submit(call_from_cxx, args.device, out)
        sys.path.insert(0, str(out / "kernels"))
        checks = (Checks if args.device == "cpu" else GpuChecks)(torch, importlib.import_module("autotune_torch"), args.device)
        names = [name for name in dir(checks) if name.startswith("check_")]
        passed = [attempt("PyTorch, " + name.removeprefix("check_").replace("_", " "), getattr(checks, name)) for name in names]
        passed.append(attempt("the C++ launcher", from_cxx.result))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
