"""The built-in workloads in PyTorch. Arguments come in the order of each workload file's inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

DROPOUT = 0.1
BETA1, BETA2, ADAM_EPS = 0.9, 0.999, 1e-8

Ways = dict[str, Callable[..., Any]]


@dataclass(frozen=True)
class Workload:
    """The formula is run eagerly, compiled, and in float64 for the reference.

    The other ways are for eager PyTorch, which is timed by its fastest. They take a
    spare output first. `updates` lists the inputs that a call changes.
    """

    formula: Callable[..., Any]
    ways: Ways = field(default_factory=dict)
    cpu_ways: Ways = field(default_factory=dict)
    updates: tuple[int, ...] = ()


def cross(x: Tensor) -> list[Tensor]:
    return [x[:-2, 1:-1], x[1:-1, :-2], x[1:-1, 1:-1], x[1:-1, 2:], x[2:, 1:-1]]


def square(x: Tensor) -> list[Tensor]:
    rows, cols = x.shape
    return [x[r : rows - 2 + r, s : cols - 2 + s] for r in range(3) for s in range(3)]


def mean_of(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0]) * (1 / len(terms))


def mean_into(out: Tensor, terms: list[Tensor]) -> Tensor:
    torch.add(terms[0], terms[1], out=out)
    for term in terms[2:]:
        out.add_(term)
    return out.mul_(1 / len(terms))


def separable_blur(out: Tensor, x: Tensor) -> Tensor:
    rows = (x[:-2] + x[1:-1]).add_(x[2:])
    return torch.add(rows[:, :-2], rows[:, 1:-1], out=out).add_(rows[:, 2:]).mul_(1 / 9)


def attention_by_parts(out: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return torch.bmm(torch.bmm(q * q.shape[-1] ** -0.5, k.mT).softmax(-1), v, out=out)


def adam(p: Tensor, g: Tensor, m: Tensor, v: Tensor, lr: float, correction1: float, correction2: float) -> list[Tensor]:
    m.lerp_(g, 1 - BETA1)
    v.mul_(BETA2).addcmul_(g, g, value=1 - BETA2)
    p.addcdiv_(m, (v / correction2).sqrt_().add_(ADAM_EPS), value=-lr / correction1)
    return [p, m, v]


class FusedAdam:
    """The kernel behind torch.optim.Adam(fused=True). It wants the step's number on the device, so that is kept."""

    def __init__(self) -> None:
        self.steps: dict[float, Tensor] = {}

    def __call__(self, _: Tensor, p: Tensor, g: Tensor, m: Tensor, v: Tensor, lr: float, *corrections: float) -> list[Tensor]:
        step = float(round(math.log(1 - corrections[0], BETA1)))
        if step not in self.steps:
            self.steps[step] = torch.tensor(step, device=p.device)
        settings = {"lr": lr, "beta1": BETA1, "beta2": BETA2, "eps": ADAM_EPS, "weight_decay": 0.0}
        torch._fused_adam_([p], [g], [m], [v], [], [self.steps[step]], amsgrad=False, maximize=False, **settings)
        return [p, m, v]


def dropout_reference(got: Tensor, x: Tensor, r: Tensor) -> Tensor:
    """Every side draws its own random numbers, so the mask is read from its result."""
    kept = x / (1 - DROPOUT) + r
    dropped = (got - r).abs() < (got - kept).abs()
    share = dropped.double().mean().item()
    if abs(share - DROPOUT) > 0.01 + 2 / math.sqrt(got.numel()):
        raise ValueError(f"dropout dropped {share:.1%} of the elements")
    return torch.where(dropped, r, kept)


def onednn_linear(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, w.T, bias, activation, [], "")


SUITE = {
    "adam": Workload(adam, {"fused": FusedAdam()}, updates=(0, 2, 3)),
    "attention": Workload(
        lambda q, k, v: F.scaled_dot_product_attention(q[None], k[None], v[None])[0], {"bmm": attention_by_parts}
    ),
    "bias_gelu": Workload(
        lambda x, bias: F.gelu(x + bias, approximate="tanh"),
        {"in place": lambda out, x, bias: torch.ops.aten.gelu_(torch.add(x, bias, out=out), approximate="tanh")},
    ),
    "blur": Workload(
        lambda x: mean_of(square(x)), {"separable": separable_blur, "avg_pool2d": lambda _, x: F.avg_pool2d(x[None], 3, 1)[0]}
    ),
    "colsum": Workload(lambda x: x.sum(0), {"mv": lambda out, x: torch.mv(x.T, x.new_ones(len(x)), out=out)}),
    "conv2d": Workload(lambda x, w: F.conv2d(x, w, padding=1)),
    "cross_entropy": Workload(lambda logits, labels: F.cross_entropy(logits, labels, reduction="none")),
    "dropout_residual": Workload(
        lambda x, r: F.dropout(x, DROPOUT).add_(r),
        {"addcmul": lambda out, x, r: torch.addcmul(r, x, out.bernoulli_(1 - DROPOUT), value=1 / (1 - DROPOUT), out=out)},
    ),
    "embedding_bag": Workload(lambda table, indices: F.embedding_bag(indices, table, mode="sum")),
    "jacobi2d": Workload(lambda x: mean_of(cross(x)), {"in place": lambda out, x: mean_into(out, cross(x))}),
    "layernorm": Workload(lambda x, gain, bias: F.layer_norm(x, gain.shape, gain, bias, 1e-5)),
    "linear_relu": Workload(
        lambda x, w, bias: torch.addmm(bias, x, w).relu_(),
        {"fused": lambda out, x, w, bias: torch._addmm_activation(bias, x, w, out=out)},
        {"oneDNN": lambda _, x, w, bias: onednn_linear(x, w, bias, "relu")},
    ),
    "matmul": Workload(
        lambda a, b: a @ b,
        {"out=": lambda out, a, b: torch.mm(a, b, out=out)},
        {"oneDNN": lambda _, a, b: onednn_linear(a, b, None, "none")},
    ),
    "rmsnorm": Workload(lambda x, gain: F.rms_norm(x, gain.shape, gain, 1e-6)),
    "rowsum": Workload(lambda x: x.sum(-1), {"mv": lambda out, x: torch.mv(x, x.new_ones(x.shape[1]), out=out)}),
    "saxpy": Workload(lambda a, x, y: torch.add(y, x, alpha=a), {"out=": lambda out, a, x, y: torch.add(y, x, alpha=a, out=out)}),
    "softmax": Workload(lambda x: x.softmax(-1)),
    "sum": Workload(lambda x: x.sum()),
    "transpose": Workload(lambda x: x.T.contiguous(), {"out=": lambda out, x: out.copy_(x.T)}),
}

# For workloads whose right answer depends on the one that was given.
REFERENCES: Ways = {"dropout_residual": dropout_reference}
