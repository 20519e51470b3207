from collections.abc import Callable
from typing import Any

import my_torch
import torch


def refused(call: Callable[[], object], complaint: str) -> None:
    try:
        call()
    except (ValueError, RuntimeError) as error:
        assert complaint in str(error), error
    else:
        raise AssertionError(f"nothing complained of {complaint}")


x = torch.arange(64 * 40 + 1.0)[1:].view(64, 40)
for tensor, kind in (x, "tuned"), (x[:3, :2], "tuned"), (x.T, "general"), (x[:0], "general"):
    assert my_torch.sums(tensor, scale=0.5).equal(tensor.sum(-1) / 2) and my_torch.last_kernel().startswith(kind), tensor.shape
assert torch.ops.my.sums(x).equal(x.sum(-1))
refused(lambda: my_torch.sums(x.double()), "x has type torch.float64, not torch.float32")
refused(lambda: my_torch.sums(x[0]), "x has 1 dimensions, not 2")

c, a = torch.ones(4, 2)[:, 0], torch.arange(1.0, 5.0)
my_torch.gemm(c, a, a)
assert c.tolist() == [8, 11, 16, 23], c
refused(lambda: my_torch.gemm(torch.ones(16), a, a), "c has shape [16], not [4]")

values, at = torch.tensor([10.0, 20, 30]), torch.tensor([2, 0], dtype=torch.int32)
refused(lambda: my_torch.n9_x(values, at + 1, torch.zeros(2)), "as an index must be from 0 to 2")
refused(lambda: my_torch.n9_x(values, at, torch.zeros(3)), "NULL has shape [3], not [2]")


def model(values: Any, at: Any, total: Any) -> Any:
    noise = [my_torch.n9_x(values, at, total, by=3, int_=5) for _ in range(2)]
    return my_torch.sums(total[None] * 2), noise


results = []
for function in model, torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager"):
    torch.manual_seed(1)
    total = torch.ones(2)
    summed, noise = function(values, at, total)
    assert total.tolist() == [181, 61] and summed.tolist() == [484] and noise[0].shape == (5,) and not noise[0].equal(noise[1])
    results.append(noise[1])
assert results[0].equal(results[1])
