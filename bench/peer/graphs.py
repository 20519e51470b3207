"""The files of bench/graphs in PyTorch. Arguments come in the order of each file's inputs."""

from functools import reduce
from itertools import product

import torch
import torch.nn.functional as F
from suite import Workload, mean_of, onednn_linear, separable_blur, square
from torch import Tensor


def segment_sums(x: Tensor, shift: Tensor) -> Tensor:
    starts = torch.arange(len(shift), device=x.device) * 64 + shift
    return F.embedding_bag(torch.arange(len(x), device=x.device), x, F.pad(starts, (1, 0)), mode="sum")[1:-1]


def four_bit_fields(w: Tensor) -> Tensor:
    return torch.stack([w % 16, w // 16], -1).flatten(1)


def four_bit_linear(x: Tensor, w: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    q = four_bit_fields(w).unflatten(1, (scale.shape[1], -1)).to(torch.promote_types(x.dtype, torch.float32))
    return (x.to(q.dtype) @ ((q - 8) * scale[..., None] + zero[..., None]).flatten(1).T).to(x.dtype)


class PackedFourBitLinear:
    """PyTorch's own kernel for such weights. It wants them in a layout of its own, which is made once and is not timed."""

    def __init__(self) -> None:
        self.source: Tensor | None = None

    def __call__(self, _: Tensor, x: Tensor, w: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
        if w is not self.source:
            self.source, self.packed = w, torch._convert_weight_to_int4pack_for_cpu(four_bit_fields(w).int(), 1)
            self.groups = torch.stack([scale.T, zero.T], -1).contiguous()
        return torch._weight_int4pack_mm_for_cpu(x, self.packed, x.shape[1] // scale.shape[1], self.groups)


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


def paged_decoding(q: Tensor, k: Tensor, v: Tensor, table: Tensor, length: Tensor) -> Tensor:
    k, v = (pool.transpose(0, 1)[:, table].flatten(2, 3).transpose(0, 1) for pool in (k, v))
    within = torch.arange(k.shape[2], device=q.device) < length[:, None, None, None]
    return F.scaled_dot_product_attention(q, k, v, attn_mask=within)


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


def moving_average_by_sums(_: Tensor, x: Tensor) -> Tensor:
    sums = F.pad(x, (1, 0)).cumsum(1)
    return (sums[:, 200:] - sums[:, :-200]).div_(200)


def median_filter(x: Tensor) -> Tensor:
    def middle(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        return a.minimum(b).maximum(a.maximum(b).minimum(c))

    a, b, c = x[:, :-2], x[:, 1:-1], x[:, 2:]
    low, mid, high = a.minimum(b).minimum(c), middle(a, b, c), a.maximum(b).maximum(c)
    return middle(
        low[:-2].maximum(low[1:-1]).maximum(low[2:]),
        middle(mid[:-2], mid[1:-1], mid[2:]),
        high[:-2].minimum(high[1:-1]).minimum(high[2:]),
    )


def cluster_means(x: Tensor, ids: Tensor) -> Tensor:
    return x.new_zeros(16, x.shape[1]).index_add_(0, ids, x) / x.new_zeros(16).index_add_(0, ids, x.new_ones(len(x)))[:, None]


def decayed_mixing(steps: Tensor, x: Tensor) -> Tensor:
    s = steps.cumsum(1)
    return (s[:, :, None] - s[:, None]).exp_().tril_() @ x


def discounted_returns(rewards: Tensor) -> Tensor:
    steps = torch.arange(rewards.shape[1], dtype=rewards.dtype, device=rewards.device)
    return rewards @ ((steps[:, None] - steps) * -0.01).exp_().tril_()


def grid_sample(x: Tensor, places: Tensor) -> Tensor:
    return F.grid_sample(x[None], (places * (2 / (len(places) - 1)) - 1)[None], align_corners=True)[0]


def photo_resize(x: Tensor, mean: Tensor) -> Tensor:
    planes = F.interpolate(x.permute(0, 3, 1, 2).to(mean.dtype), (224, 224), mode="bilinear")
    return planes.sub_(mean[:, None, None]).contiguous()


def volume_filter(x: Tensor, weights: Tensor) -> Tensor:
    d, h, w = (extent - 2 for extent in x.shape)
    return reduce(torch.add, (x[t : t + d, r : r + h, s : s + w] * weights[t, r, s] for t, r, s in product(range(3), repeat=3)))


def colour_means(x: Tensor) -> Tensor:
    return x.view(-1, 3 * x.shape[2]).mean(0).view(-1, 3).mean(0)


def conv_channels_last(x: Tensor, w: Tensor) -> Tensor:
    return F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1).permute(0, 2, 3, 1).contiguous()


def complex_product(a: Tensor, b: Tensor) -> Tensor:
    return torch.view_as_real(torch.view_as_complex(a) @ torch.view_as_complex(b))


def latent_attention(q: Tensor, k: Tensor, v: Tensor, q_rotary: Tensor, k_rotary: Tensor) -> Tensor:
    weights = torch.baddbmm(q_rotary @ k_rotary.T, q, k.mT, beta=0.1, alpha=0.1).softmax(-1)
    return (weights @ v).transpose(0, 1).flatten(1)


def latent_attention_fused(_: Tensor, q: Tensor, k: Tensor, v: Tensor, q_rotary: Tensor, k_rotary: Tensor) -> Tensor:
    """The values are padded, as a CPU's fused kernel wants them as wide as the keys."""
    q, k = torch.cat([q, q_rotary], -1), torch.cat([k, k_rotary.expand(len(k), -1, -1)], -1)
    y = F.scaled_dot_product_attention(q[None], k[None], F.pad(v, (0, k_rotary.shape[1]))[None], scale=0.1)
    return y[0, ..., : v.shape[2]].transpose(0, 1).flatten(1)


def quantised_decoding(x: Tensor, w: Tensor, scale: Tensor) -> Tensor:
    """A GPU's product of bytes wants over 16 rows."""
    rows = F.pad(x, (0, 0, 0, 32 - len(x))) if x.is_cuda and len(x) <= 16 else x
    return torch._int_mm(rows, w.T)[: len(x)] * scale


def random_crops(x: Tensor, top: Tensor, left: Tensor) -> Tensor:
    return x.unfold(2, 224, 1).unfold(3, 224, 1)[torch.arange(len(x), device=x.device), :, top, left]


def random_crops_in_turn(out: Tensor, x: Tensor, top: Tensor, left: Tensor) -> Tensor:
    for crop, image, i, j in zip(out, x, top.tolist(), left.tolist(), strict=True):
        crop.copy_(image[:, i : i + 224, j : j + 224])
    return out


GRAPHS = {
    "batch_norm": Workload(lambda x, gain, bias: F.batch_norm(x, None, None, gain, bias, training=True)),
    "batched_products": Workload(torch.bmm, {"in place": lambda out, a, b: torch.bmm(a, b, out=out)}),
    "causal_attention": Workload(lambda q, k, v: F.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]),
    "channel_means": Workload(lambda x: x.mean((0, 1, 2)), {"rows first": lambda _, x: colour_means(x)}),
    "channel_variances": Workload(
        lambda x: x.var((0, 1, 2), correction=0), {"rows first": lambda _, x: colour_means((x - colour_means(x)).square_())}
    ),
    "clamped_blur": Workload(
        lambda x: mean_of(square(with_edges(x))), {"separable": lambda out, x: separable_blur(out, with_edges(x))}
    ),
    "cluster_means": Workload(cluster_means),
    "complex_product": Workload(complex_product),
    "conv_channels_last": Workload(conv_channels_last),
    "conv_few_filters": Workload(F.conv2d),
    "conv_grouped": Workload(lambda x, w: F.conv2d(x, w, padding=1, groups=len(w) // 64)),
    "conv_strided": Workload(lambda x, w: F.conv2d(x, w, stride=2, padding=1)),
    "conv_transposed": Workload(lambda x, w: F.conv_transpose2d(x, w, stride=2, padding=1)),
    "conv_weight_gradient": Workload(
        lambda x, dy: torch.nn.grad.conv2d_weight(x, (dy.shape[1], x.shape[1], 3, 3), dy, padding=1)
    ),
    "crossed_softmax": Workload(lambda a, b: (a + b.mT).softmax(-1)),
    "cumsum": Workload(lambda x: x.cumsum(-1)),
    "decayed_mixing": Workload(decayed_mixing),
    "decoding_attention": Workload(decoding_attention),
    "depthwise_7x7": Workload(lambda x, w: F.conv2d(x, w, padding=3, groups=len(w))),
    "depthwise_strided": Workload(lambda x, w: F.conv2d(x, w, stride=2, padding=1, groups=len(w))),
    "dilation": Workload(lambda x: x.unfold(0, 15, 1).amax(-1).unfold(1, 15, 1).amax(-1)),
    "discounted_returns": Workload(discounted_returns),
    "embedding_gradient": Workload(lambda ids, grad, table: table.index_add(0, ids, grad)),
    "experts": Workload(
        lambda x, w, chosen: torch.bmm(x.unflatten(0, (-1, 64)), w[chosen]).flatten(0, 1), {"in turn": experts_in_turn}
    ),
    "flow_head": Workload(conv_channels_last),
    "four_bit_linear": Workload(four_bit_linear, cpu_ways={"packed": PackedFourBitLinear()}),
    "gelu_gradients": Workload(gelu_gradients),
    "grid_sample": Workload(grid_sample),
    "group_norm": Workload(group_norm),
    "group_norm_planes": Workload(lambda x, gain, bias: F.silu(F.group_norm(x, 32, gain, bias, 1e-5), inplace=True)),
    "grouped_decoding": Workload(lambda q, k, v: F.scaled_dot_product_attention(q[None], k[None], v[None])[0]),
    "histogram": Workload(histogram, {"bincount": lambda _, image: torch.bincount(image.flatten(), minlength=256)}),
    "integral_image": Workload(lambda x: x.cumsum(1).cumsum(0)),
    "joined_softmax": Workload(lambda a, b: torch.cat([a, b], 1).softmax(-1)),
    "last_token": Workload(
        lambda x, w: (x @ w)[:, -1].contiguous(), {"sliced first": lambda out, x, w: torch.mm(x[:, -1], w, out=out)}
    ),
    "latent_attention": Workload(latent_attention, {"fused": latent_attention_fused}),
    "layernorm_gradients": Workload(layernorm_gradients),
    "matrix_chain": Workload(lambda *matrices: torch.linalg.multi_dot(matrices)),
    "median_filter": Workload(median_filter),
    "moving_average": Workload(lambda x: x.unfold(1, 200, 1).mean(-1), {"cumsum": moving_average_by_sums}),
    "narrow_gradient": Workload(lambda dy, x: dy.T @ x),
    "nearest_codes": Workload(lambda x, book: book[torch.addmm(book.square().sum(1), x, book.T, alpha=-2).argmin(1)]),
    "normal_equations": Workload(lambda a, x: a.T @ (a @ x)),
    "normed_linear": Workload(lambda x, gain, w: F.linear(F.rms_norm(x, gain.shape, gain, 1e-6), w)),
    "one_hot_gradient": Workload(lambda ids, grad: grad.new_zeros(2000, grad.shape[1]).index_add_(0, ids, grad)),
    "paged_decoding": Workload(paged_decoding),
    "patches": Workload(
        lambda x: x.unflatten(2, (-1, 14)).unflatten(4, (-1, 14)).permute(0, 2, 4, 1, 3, 5).reshape(len(x), 256, -1)
    ),
    "photo_resize": Workload(photo_resize),
    "quantised_decoding": Workload(
        quantised_decoding, cpu_ways={"turned": lambda out, x, w, scale: torch.mul(torch._int_mm(w, x.T).T, scale, out=out)}
    ),
    "quantised_linear": Workload(
        lambda x, w, scale: torch._int_mm(x, w.T) * scale,
        cpu_ways={"in f32": lambda _, x, w, scale: onednn_linear(x.float(), w.float().T, None, "none").mul_(scale)},
    ),
    "random_crops": Workload(random_crops, cpu_ways={"in turn": random_crops_in_turn}),
    "reflected_padding": Workload(lambda x: F.pad(x, (3, 3, 3, 3), mode="reflect")),
    "reversed_axes": Workload(lambda x: x.permute(2, 1, 0).contiguous()),
    "rmsnorm_and_peak": Workload(rmsnorm_and_peak),
    "rolled_rows": Workload(lambda x: x.roll(300, 1)),
    "rotary_embedding": Workload(
        rotary_embedding,
        {"complex": lambda _, x, c, s: torch.view_as_real(torch.view_as_complex(x) * torch.complex(c, s)[:, None])},
    ),
    "segment_sums": Workload(segment_sums),
    "sigmoid_attention": Workload(lambda q, k, v: (q @ k.mT).mul_(0.125).sub_(3).sigmoid_().tril_() @ v),
    "small_batch_linear": Workload(
        lambda x, w: x @ w.T, cpu_ways={"oneDNN": lambda _, x, w: onednn_linear(x, w.T, None, "none")}
    ),
    "spectral_mixing": Workload(lambda x, w: torch.einsum("bix,iox->box", x, w).contiguous(), {"bmm": spectral_mixing_by_bmm}),
    "summed_products": Workload(
        lambda x, dy: dy.flatten(0, 1).T @ x.flatten(0, 1),
        cpu_ways={"oneDNN": lambda _, x, dy: onednn_linear(dy.flatten(0, 1).T, x.flatten(0, 1), None, "none")},
    ),
    "ten_classes": Workload(lambda x: x.softmax(-1), {"across": lambda out, x: out.copy_(x.T.contiguous().softmax(0).T)}),
    "tiny_products": Workload(lambda a, x: (a * x[:, None]).sum(-1), {"bmm": lambda _, a, x: torch.bmm(a, x[..., None])[..., 0]}),
    "transposed_cast": Workload(lambda a, b: (a + b).to(torch.bfloat16).T.contiguous()),
    "transposed_projection": Workload(lambda a, x: a.T @ x, {"turned": lambda out, a, x: out.copy_((x.T @ a).T)}),
    "triangular_product": Workload(
        lambda a, b: a.tril() @ b, cpu_ways={"oneDNN": lambda _, a, b: onednn_linear(a.tril(), b, None, "none")}
    ),
    "two_classes": Workload(lambda x, w, bias: torch.addmm(bias, x, w)),
    "volume_filter": Workload(volume_filter, {"conv3d": lambda _, x, w: F.conv3d(x[None, None], w[None, None])[0, 0]}),
    "weighted_gram": Workload(
        lambda x, w: (x.T * w) @ x, cpu_ways={"oneDNN": lambda _, x, w: onednn_linear(x.T * w, x, None, "none")}
    ),
    "weighted_loss": Workload(
        lambda x, target, w: (w * (x - target).square()).sum(), {"mv": lambda _, x, target, w: ((x - target).square_() @ w).sum()}
    ),
}
