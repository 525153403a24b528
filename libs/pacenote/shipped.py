"""The small networks that ship inside the package."""

from functools import cache
from pathlib import Path
from typing import Any


@cache
def network(weights: Path) -> Any:
    """An ONNX Runtime session on one thread."""
    import onnxruntime  # Slow to import.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
