"""The files of the speech models. Each is fetched from the Hugging Face hub once, at a fixed revision."""

from pathlib import Path
from typing import NamedTuple

import onnxruntime
from huggingface_hub import constants, hf_hub_download

from opseval.core.errors import UsageError


class Repository(NamedTuple):
    """A model's place on the hub."""

    name: str
    revision: str

    def file(self, path: str) -> Path:
        """Returns one of its files, from the hub's cache. A download shows a progress bar."""
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            return Path(hf_hub_download(self.name, path, revision=self.revision))
        except Exception as error:  # of the network, the hub or the disk, with no common class
            raise UsageError(
                f"can't fetch {path} of the speech model {self.name}: {type(error).__name__}; "
                "run once with a network, or set HF_HUB_CACHE to a copy of the cache of such a run"
            ) from error

    def session(self, path: str) -> onnxruntime.InferenceSession:
        """Returns one of its networks, ready to run on one core, so that calls share the machine evenly."""
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.file(path), options, providers=["CPUExecutionProvider"])


MOONSHINE = Repository("onnx-community/moonshine-base-ONNX", "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad")
PIPER = Repository("rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413")
