"""Turns descriptions of exported kernels into PyTorch custom operators."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

# In the order of the header's enumeration, which starts at 1.
TYPES = (
    torch.bool,
    torch.int8,
    torch.uint8,
    torch.int32,
    torch.int64,
    torch.float16,
    torch.bfloat16,
    torch.float32,
    torch.float64,
)
FOLDER = Path(__file__).resolve().parent.parent
MOST_MATCHES = 1024


class Layout(NamedTuple):
    dtype: torch.dtype
    shape: list[int]
    strides: list[int]


@dataclass(frozen=True)
class Form:
    """The tensors that a workload takes and gives, for one choice of types and of the sizes that it fixes."""

    ranks: list[int]
    types: list[torch.dtype]
    scalars: list[float]  # their defaults
    tuned: dict[int, int]  # the sizes that no shape tells, by position
    fixed: dict[int, int]
    sizes: Callable[[list[list[int]], dict[int, int]], list[int]]  # from the inputs' shapes and those told
    layouts: Callable[[list[int]], list[Layout]]  # of the inputs, then the outputs


class Match(NamedTuple):
    form: Form
    sizes: list[int]
    layouts: list[Layout]


class Random(ctypes.Structure):
    _fields_ = (("seed", ctypes.c_int64), ("offset", ctypes.c_int64))


class Options(ctypes.Structure):
    _fields_ = (("stream", ctypes.c_void_p), ("threads", ctypes.c_int), ("random", ctypes.POINTER(Random)))


def draw_seed() -> torch.Tensor:
    return torch.randint(1 << 62, (), device="cpu")


@dataclass(frozen=True)
class Library:
    name: str
    version: str

    def build(self, device: str) -> Path:
        """Prefers what build.sh left in the export, if that is of these sources, and else builds into the user's cache."""
        file = f"lib{self.name}.so"
        built = FOLDER / "build" / file
        if built.is_file() and f"{self.version}-{device}".encode() in built.read_bytes():
            return built
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autotune" / "exports"
        built = cache / f"{self.version}-{device}-{os.uname().machine}-{file}"
        if not built.is_file():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as work:
                command = ["sh", str(FOLDER / "build.sh"), device]
                done = subprocess.run(command, env={**os.environ, "BUILD": work}, capture_output=True, text=True, check=False)
                if done.returncode != 0:
                    raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
                os.replace(Path(work) / file, built)
        return built


@functools.cache
def load(library: Library, device: str) -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(library.build(device)))
    for report in ("last_error", "last_kernel"):
        getattr(loaded, f"{library.name}_{report}").restype = ctypes.c_char_p
    return loaded


def last(library: Library, device: str, report: str) -> str:
    text: bytes = getattr(load(library, device), f"{library.name}_last_{report}")()
    return text.decode(errors="replace")


def laid_out(name: str, tensor: torch.Tensor, layout: Layout) -> torch.Tensor:
    """The tensor itself if it has the kernel's strides, and otherwise a copy that has."""
    steps = [
        (extent, wanted, given) for extent, wanted, given in zip(layout.shape, layout.strides, tensor.stride()) if extent > 1
    ]
    if all(wanted == given for _, wanted, given in steps) or 0 in layout.shape:
        return tensor
    if 1 + sum((extent - 1) * wanted for extent, wanted, _ in steps) < math.prod(layout.shape) or any(s[1] == 0 for s in steps):
        raise ValueError(f"{name} has strides {list(tensor.stride())}, and must have {layout.strides}")
    return torch.empty_strided(layout.shape, layout.strides, dtype=layout.dtype, device=tensor.device).copy_(tensor)


@dataclass(frozen=True)
class Operator:
    library: Library
    name: str
    schema: str  # tensors, then the seed if it is random, then scalars, then settings
    devices: list[str]
    arguments: list[tuple[str, str]]  # of the C function: a name, and input, updated, output, float or int
    sizes: list[str]
    types: list[str]
    random: bool
    forms: list[Form]
    matches: dict[object, tuple[torch.device, Match]] = field(default_factory=dict)

    def names(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.arguments if kind in kinds]

    @functools.cached_property
    def inputs(self) -> list[str]:
        return self.names("input", "updated")

    def register(self) -> None:
        operator = torch.library.custom_op(
            f"{self.library.name}::{self.name}", self.run, mutates_args=self.names("updated"), schema=self.schema
        )
        operator.register_fake(self.fake)

    def fit(self, form: Form, tensors: Sequence[torch.Tensor], settings: dict[str, Any]) -> Match | str:
        """Gives the reason if the tensors do not have the form."""
        for name, tensor, rank in zip(self.inputs, tensors, form.ranks):
            if tensor.dim() != rank:
                return f"{name} has {tensor.dim()} dimensions, not {rank}"
        told = {i: tuned if settings.get(self.sizes[i]) is None else settings[self.sizes[i]] for i, tuned in form.tuned.items()}
        sizes = form.sizes([list(tensor.shape) for tensor in tensors], told)
        layouts = form.layouts(sizes)
        for name, tensor, layout in zip(self.inputs, tensors, layouts):
            if tensor.dtype != layout.dtype:
                return f"{name} has type {tensor.dtype}, not {layout.dtype}"
            if list(tensor.shape) != layout.shape:
                return f"{name} has shape {list(tensor.shape)}, not {layout.shape}"
        for i, value in form.fixed.items():
            if sizes[i] != value:
                return f"{self.sizes[i]} is {sizes[i]}, not {value}"
        for name, value in (*zip(self.sizes, sizes), *zip(self.types, form.types)):
            if settings.get(name) is not None and settings[name] != value:
                return f"{name} is {settings[name]}, not {value}"
        if any(extent < 0 for layout in layouts for extent in layout.shape):
            return "the inputs are too small to have a result"
        return Match(form, sizes, layouts)

    def match(self, tensors: Sequence[torch.Tensor], settings: dict[str, Any]) -> Match:
        fits = [self.fit(form, tensors, settings) for form in self.forms]
        matches = [fit for fit in fits if isinstance(fit, Match)]
        if not matches:
            reasons = "; or ".join(dict.fromkeys(fit for fit in fits if isinstance(fit, str)))
            raise ValueError(f"{self.name} has no kernel for these tensors: {reasons}")
        first = matches[0]
        for other in matches[1:]:
            for name, a, b in zip(self.sizes + self.types, first.sizes + first.form.types, other.sizes + other.form.types):
                if a != b:
                    raise ValueError(f"{self.name} was tuned for several values of {name}: add {name}={a} or {name}={b}")
        return first

    def device_of(self, tensors: Sequence[torch.Tensor]) -> torch.device:
        device = tensors[0].device if tensors else torch.device(self.devices[0])
        if any(tensor.device != device for tensor in tensors):
            raise ValueError(f"{self.name} needs its tensors on one device, not on {[str(tensor.device) for tensor in tensors]}")
        if device.type not in (*self.devices, "meta"):
            raise ValueError(f"{self.name} was exported for {' and '.join(self.devices)}, not {device.type}: tune it there too")
        return device

    def fake(self, *values: Any, **settings: Any) -> Any:
        tensors = values[: len(self.inputs)]
        return returned(self.allocate(self.device_of(tensors), self.match(tensors, settings)))

    def allocate(self, device: torch.device, match: Match) -> list[torch.Tensor]:
        return [torch.empty_strided(o.shape, o.strides, dtype=o.dtype, device=device) for o in match.layouts[len(self.inputs) :]]

    def recall(self, tensors: Sequence[torch.Tensor], settings: dict[str, Any]) -> tuple[torch.device, Match]:
        """Matching takes longer than many kernels do, so its results are kept."""
        key = (*((tensor.shape, tensor.dtype, tensor.device) for tensor in tensors), *settings.items())
        known = self.matches.get(key)
        if known is None:
            if len(self.matches) >= MOST_MATCHES:
                self.matches.clear()
            known = self.matches[key] = self.device_of(tensors), self.match(tensors, settings)
        return known

    def run(self, *values: Any, **settings: Any) -> Any:
        device, match = self.recall(values[: len(self.inputs)], settings)
        outputs = self.allocate(device, match)
        given = dict(zip(self.inputs, values))
        passed = {name: laid_out(name, given[name], layout) for name, layout in zip(self.inputs, match.layouts)}
        passed.update(zip(self.names("output"), outputs))
        # The dispatcher leaves out trailing arguments that have their defaults.
        rest = iter(values[len(given) :])
        options = Options(threads=torch.get_num_threads())
        if self.random:
            seed = next(rest, None)
            options.random = ctypes.pointer(Random(int(draw_seed() if seed is None else seed), 0))
        defaults = iter(match.form.scalars)
        arguments: list[Any] = []
        for name, kind in self.arguments:
            if name in passed:
                arguments.append(ctypes.c_void_p(passed[name].data_ptr()))
                continue
            value, default = next(rest, None), next(defaults)
            value = default if value is None else value
            arguments.append(ctypes.c_double(value) if kind == "float" else ctypes.c_int64(int(value)))
        arguments += [ctypes.c_int64(size) for size in match.sizes] + [TYPES.index(dtype) + 1 for dtype in match.form.types]
        self.launch(device, arguments, options)
        for name in self.names("updated"):
            if passed[name] is not given[name]:
                given[name].copy_(passed[name])
        return returned(outputs)

    def launch(self, device: torch.device, arguments: list[Any], options: Options) -> None:
        library, symbol = load(self.library, device.type), f"{self.library.name}_{self.name}"
        if device.type == "cuda":
            with torch.cuda.device(device):
                options.stream = torch.cuda.current_stream().cuda_stream
                status = getattr(library, symbol + "_cuda")(*arguments, ctypes.byref(options))
        else:
            status = getattr(library, symbol)(*arguments, ctypes.byref(options))
        if status != 0:
            raise RuntimeError(last(self.library, device.type, "error"))


def returned(outputs: list[torch.Tensor]) -> torch.Tensor | tuple[torch.Tensor, ...] | None:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None
