"""Runs a model's exported graphs on ONNX Runtime, without importing torch."""

from __future__ import annotations

from collections.abc import Mapping

import onnxruntime

from iqa_core.grading.model_folder import GRAPHS, ModelFolder
from iqa_core.images.frame import Floats

Arrays = dict[str, Floats]

onnxruntime.disable_telemetry_events()


class Graphs:
    """Safe to share between threads. Batches get their speed from one thread a picture."""

    def __init__(self, folder: ModelFolder) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._sessions = {
            stage: onnxruntime.InferenceSession(
                folder.verified(file), options, providers=["CPUExecutionProvider"]
            )
            for stage, file in GRAPHS.items()
        }

    def run(self, stage: str, arrays: Mapping[str, Floats]) -> Arrays:
        """Arrays of one picture in and out, without a batch axis."""
        session = self._sessions[stage]
        given = {wanted.name: arrays[wanted.name][None] for wanted in session.get_inputs()}
        results = zip(session.get_outputs(), session.run(None, given), strict=True)
        return {output.name: value[0] for output, value in results}
