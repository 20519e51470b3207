"""The files of bench/graphs in PyTorch. Arguments come in the order of each file's inputs."""

import torch
import torch.nn.functional as F
from suite import Workload, mean_of, separable_blur, square
from torch import Tensor


def histogram(image: Tensor) -> Tensor:
    keys = image.flatten().long()
    return keys.new_zeros(256).scatter_add_(0, keys, keys.new_ones(1).expand_as(keys))


def layernorm_gradients(dy: Tensor, x: Tensor, mean: Tensor, rstd: Tensor, gain: Tensor) -> list[Tensor]:
    return list(torch.ops.aten.native_layer_norm_backward(dy, x, gain.shape, mean, rstd, gain, gain, [True] * 3))


def gelu_gradients(dy: Tensor, x: Tensor, bias: Tensor) -> list[Tensor]:
    dx = torch.ops.aten.gelu_backward(dy, x + bias)
    return [dx, dx.sum(0)]


def rmsnorm_and_peak(x: Tensor, gain: Tensor) -> list[Tensor]:
    y = F.rms_norm(x, gain.shape, gain, 1e-6)
    return [y, y.abs().amax()]


def group_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return F.group_norm(x.permute(0, 3, 1, 2), 32, gain, bias, 1e-5).permute(0, 2, 3, 1).contiguous()


def decoding_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The heads that share keys are taken as the queries of one, so that the keys are read once."""
    return F.scaled_dot_product_attention(q.unflatten(1, (-1, 8)), k, v).flatten(1, 2)


def with_edges(x: Tensor) -> Tensor:
    return F.pad(x[None], (1, 1, 1, 1), mode="replicate")[0]


def experts_in_turn(out: Tensor, x: Tensor, w: Tensor, chosen: Tensor) -> Tensor:
    for tokens, results, expert in zip(x.split(64), out.split(64), chosen.tolist(), strict=True):
        torch.mm(tokens, w[expert], out=results)
    return out


def spectral_mixing_by_bmm(out: Tensor, x: Tensor, w: Tensor) -> Tensor:
    return out.copy_(torch.bmm(x.permute(2, 0, 1).contiguous(), w.permute(2, 0, 1).contiguous()).permute(1, 2, 0))


def rotary_embedding(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    (a, b), c, s = x.unbind(-1), cosines[:, None], sines[:, None]
    return torch.stack([a * c - b * s, b * c + a * s], -1)


GRAPHS = {
    "batch_norm": Workload(lambda x, gain, bias: F.batch_norm(x, None, None, gain, bias, training=True)),
    "causal_attention": Workload(lambda q, k, v: F.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]),
    "clamped_blur": Workload(
        lambda x: mean_of(square(with_edges(x))), {"separable": lambda out, x: separable_blur(out, with_edges(x))}
    ),
    "conv_few_filters": Workload(F.conv2d),
    "conv_grouped": Workload(lambda x, w: F.conv2d(x, w, padding=1, groups=len(w) // 64)),
    "conv_strided": Workload(lambda x, w: F.conv2d(x, w, stride=2, padding=1)),
    "conv_transposed": Workload(lambda x, w: F.conv_transpose2d(x, w, stride=2, padding=1)),
    "conv_weight_gradient": Workload(
        lambda x, dy: torch.nn.grad.conv2d_weight(x, (dy.shape[1], x.shape[1], 3, 3), dy, padding=1)
    ),
    "crossed_softmax": Workload(lambda a, b: (a + b.mT).softmax(-1)),
    "cumsum": Workload(lambda x: x.cumsum(-1)),
    "decoding_attention": Workload(decoding_attention),
    "depthwise_7x7": Workload(lambda x, w: F.conv2d(x, w, padding=3, groups=len(w))),
    "depthwise_strided": Workload(lambda x, w: F.conv2d(x, w, stride=2, padding=1, groups=len(w))),
    "embedding_gradient": Workload(lambda ids, grad, table: table.index_add(0, ids, grad)),
    "experts": Workload(
        lambda x, w, chosen: torch.bmm(x.unflatten(0, (-1, 64)), w[chosen]).flatten(0, 1), {"in turn": experts_in_turn}
    ),
    "gelu_gradients": Workload(gelu_gradients),
    "group_norm": Workload(group_norm),
    "histogram": Workload(histogram, {"bincount": lambda _, image: torch.bincount(image.flatten(), minlength=256)}),
    "layernorm_gradients": Workload(layernorm_gradients),
    "matrix_chain": Workload(lambda *matrices: torch.linalg.multi_dot(matrices)),
    "normal_equations": Workload(lambda a, x: a.T @ (a @ x)),
    "reflected_padding": Workload(lambda x: F.pad(x, (3, 3, 3, 3), mode="reflect")),
    "reversed_axes": Workload(lambda x: x.permute(2, 1, 0).contiguous()),
    "rmsnorm_and_peak": Workload(rmsnorm_and_peak),
    "rotary_embedding": Workload(
        rotary_embedding,
        {"complex": lambda _, x, c, s: torch.view_as_real(torch.view_as_complex(x) * torch.complex(c, s)[:, None])},
    ),
    "spectral_mixing": Workload(lambda x, w: torch.einsum("bix,iox->box", x, w).contiguous(), {"bmm": spectral_mixing_by_bmm}),
    "tiny_products": Workload(lambda a, x: (a * x[:, None]).sum(-1), {"bmm": lambda _, a, x: torch.bmm(a, x[..., None])[..., 0]}),
    "weighted_loss": Workload(
        lambda x, target, w: (w * (x - target).square()).sum(), {"mv": lambda _, x, target, w: ((x - target).square_() @ w).sum()}
    ),
}
