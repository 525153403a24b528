"""ONNX export."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from pacenote.files import replacing

OPSET = 17


def export_onnx(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    path: Path,
    metadata: Mapping[str, str] | None = None,
    free_axes: Mapping[str, Mapping[int, str]] | None = None,
) -> None:
    """Writes one self-contained file whose first axes are the batch, of any size.

    `inputs` are examples, in the order of `forward`'s arguments. `free_axes` names further axes
    of any size. ONNX Runtime returns `metadata` as `get_modelmeta().custom_metadata_map`.
    """
    axes = {name: {0: "batch", **(free_axes or {}).get(name, {})} for name in [*inputs, *outputs]}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter needs no further package and takes a tenth of the time of its
        # successor, but announces that successor and warns about every LSTM.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, dict(metadata or {}))
    with replacing(path) as file:
        file.write(model.SerializeToString())
