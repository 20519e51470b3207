"""Exports small models with PyTorch, in the layout of ONNX's own test data.

usage: export.py FOLDER CASE...

A case is MODEL-EXPORTER-OPSET, as in block-script-17 or convnet-dynamo-18. Axes named in DYNAMIC stay open,
and the expected outputs are PyTorch's at other sizes than those of the export.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 56


class Block(nn.Module):  # type: ignore[misc]
    """A transformer block with attention written out."""

    def __init__(self, width: int = WIDTH, heads: int = 2) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return (q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5).softmax(-1) @ v

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = (part.view(batch, length, self.heads, -1).transpose(1, 2) for part in self.qkv(self.norm1(x)).chunk(3, -1))
        x = x + self.out(self.attend(q, k, v).transpose(1, 2).reshape(batch, length, width))
        return x + self.down(functional.gelu(self.up(self.norm2(x))))


class CausalBlock(Block):
    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


class Language(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(50, WIDTH), nn.Embedding(32, WIDTH)
        self.layers = nn.Sequential(CausalBlock(), CausalBlock(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 50, bias=False))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(self.words(tokens) + self.places(torch.arange(tokens.shape[1])))[:, -1].log_softmax(-1)


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.norm = nn.Conv2d(8, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8)

    def forward(self, x: Tensor) -> Tensor:
        return (self.norm(self.conv(x)) + x).relu()


def convnet() -> nn.Module:
    stem = [nn.Conv2d(3, 8, 5, stride=2, padding=2), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    depthwise = [nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*stem, Residual(), Residual(), *depthwise, nn.Flatten(), nn.Linear(8, 10), nn.Softmax(-1))


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"), nn.GroupNorm(2, 8), nn.SiLU(), nn.AvgPool2d(2)
        )
        self.up, self.last = nn.ConvTranspose2d(8, 4, 4, 2, 1), nn.Conv2d(23, 4, 1)

    def forward(self, x: Tensor) -> Tensor:
        low = self.down(x)
        resized = [functional.interpolate(low, scale_factor=2.0, mode=mode) for mode in ("nearest", "bilinear")]
        return functional.pixel_shuffle(self.last(torch.cat([x, self.up(low), *resized], 1)), 2)


def encoder() -> nn.Module:
    return nn.Sequential(nn.TransformerEncoderLayer(WIDTH, 2, 48, batch_first=True))


def images(batch: int, _: int) -> Tensor:
    return torch.randn(batch, 3, 10, 14)


def sequences(batch: int, length: int) -> Tensor:
    return torch.randn(batch, length, WIDTH)


MODELS: dict[str, tuple[Callable[[], nn.Module], Callable[[int, int], Tensor]]] = {
    "block": (Block, sequences),
    "encoder": (encoder, lambda _, __: sequences(2, 27)),
    "language": (Language, lambda batch, length: torch.randint(50, (batch, length))),
    "convnet": (convnet, images),
    "unet": (UNet, images),
}
DYNAMIC = {
    "block": {0: "batch", 1: "length"},
    "language": {0: "batch", 1: "length"},
    "convnet": {0: "batch"},
    "unet": {0: "batch"},
}


def export(folder: Path, name: str, exporter: str, opset: str) -> None:
    torch.manual_seed(0)
    build, sample = MODELS[name]
    model = build().eval()
    for key, numbers in model.state_dict().items():  # gains of 1 and biases of 0 would hide faults
        if numbers.ndim == 1:
            numbers.uniform_(0.5 if "running_var" in key else -1, 1)
    (folder / "test_data_set_0").mkdir(parents=True)
    axes = DYNAMIC.get(name, {})
    dynamic = {"dynamic_shapes": [axes]} if exporter == "dynamo" else {"dynamic_axes": {"x": axes}}
    path = folder / "model.onnx"
    torch.onnx.export(
        model, (sample(3, 5),), path, input_names=["x"], opset_version=int(opset), dynamo=exporter == "dynamo", **dynamic
    )
    x = sample(2, 27)
    for stem, value in (("input", x), ("output", model(x))):
        onnx.save_tensor(onnx.numpy_helper.from_array(value.detach().numpy()), folder / "test_data_set_0" / f"{stem}_0.pb")


if __name__ == "__main__":
    for case in sys.argv[2:]:
        export(Path(sys.argv[1]) / case, *case.split("-"))
