"""This module fetches a small pretrained sentence encoder, and runs it on ONNX Runtime with no torch."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from reviewrec.data.ragged import runs
from reviewrec.errors import SettingsError
from reviewrec.kernels.jit import thread_count

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER, _NETWORK = "tokenizer.json", "onnx/model_quantized.onnx"
_PATIENCE_SECONDS = 3
_MOST_TOKENS, _TOKENS_AT_ONCE = 48, 512


class OnnxEncoder:
    """This embeds texts as the mean of a transformer's output vectors, scaled to length 1."""

    def __init__(self, folder: Path) -> None:
        # ONNX Runtime would otherwise report its use to its makers. It reads this when it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        network = network_in(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch on each core is quicker than all cores on one batch
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise plain exceptions
            raise SettingsError(
                f"Cannot load the encoder in {folder}, which needs {_TOKENIZER} and one .onnx file: {error}"
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def embed(self, texts: Sequence[str], meanwhile: Callable[[], object] = lambda: None) -> np.ndarray:
        """Embed one or more texts, ``[N, D]``, on other threads, while this one runs ``meanwhile``.

        Batches hold texts of about one length.
        """
        ids = [each.ids for each in self._tokenizer.encode_batch_fast(list(texts))]
        lengths = np.array(list(map(len, ids)))
        order = np.argsort(lengths, kind="stable")
        batches = [[ids[at] for at in order[run]] for run in runs(lengths[order], _TOKENS_AT_ONCE)]
        pool = ThreadPoolExecutor(thread_count())
        try:
            embedded = pool.map(self._embed_batch, batches)
            meanwhile()
            vectors = np.concatenate(list(embedded))
        finally:
            pool.shutdown(cancel_futures=True)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors[np.argsort(order)]

    def _embed_batch(self, ids: list[list[int]]) -> np.ndarray:
        lengths = np.array(list(map(len, ids)))
        mask = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.zeros(mask.shape, dtype=np.int64)
        tokens[mask] = np.concatenate(ids)
        inputs = {"input_ids": tokens, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * tokens}
        outputs = self._session.run(
            None, {each.name: inputs[each.name] for each in self._session.get_inputs()}
        )
        return np.einsum("btd,bt->bd", outputs[0], mask.astype(np.float32))


def network_in(folder: Path) -> Path | None:
    """Find a folder's ONNX network: the quantised one, or else the first."""
    return next(
        (file for file in (folder / _NETWORK, *sorted(folder.rglob("*.onnx"))) if file.exists()), None
    )


def fetch() -> Path | None:
    """Give the folder of the pinned encoder, downloaded once. Give ``None`` if that fails."""
    from huggingface_hub import hf_hub_download

    try:
        if all(can_fetch(REPOSITORY, name, REVISION) for name in (_NETWORK, _TOKENIZER)):
            hf_hub_download(REPOSITORY, _NETWORK, revision=REVISION)
            return Path(hf_hub_download(REPOSITORY, _TOKENIZER, revision=REVISION)).parent
    except Exception as error:  # the hub's errors and its HTTP library's have no common base
        logging.getLogger("reviewrec").warning("The encoder's download failed: %s", error)
    return None


def can_fetch(repository: str, name: str, revision: str | None = None) -> bool:
    """Say whether a model's file is cached, or the hub offers it.

    This asks once and briefly, whereas a download would keep a machine with no network waiting for retries.
    """
    import huggingface_hub as hub

    if isinstance(hub.try_to_load_from_cache(repository, name, revision=revision), str):
        return True
    try:
        hub.get_hf_file_metadata(
            hub.hf_hub_url(repository, name, revision=revision), timeout=_PATIENCE_SECONDS
        )
    except Exception:
        return False
    return True
