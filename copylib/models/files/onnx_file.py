"""ONNX files, run by ONNX Runtime."""

from contextlib import suppress
from dataclasses import dataclass
from math import prod

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from joblib import cpu_count

from copylib.data.codec import encode_numbers
from copylib.errors import ModelError, listing
from copylib.models.backend import Backend, Reply
from copylib.models.files import onnx_graph
from copylib.models.files.card import MARK, Card, Exported
from copylib.models.files.values import as_text, require_whole, trial_matrix
from copylib.models.missing import require_width

_BATCH_ROWS = 4096
_SCORE_TYPES = ("tensor(float)", "tensor(double)", "tensor(float16)")
_LABEL_TYPES = ("tensor(string)", "tensor(int64)", "tensor(int32)", "tensor(bool)")


def read(raw: bytes) -> Backend:
    model = onnx.load_from_string(raw)
    if onnx_graph.points_outside(model):
        raise ModelError(
            "The ONNX file points to external data in other files, which Copylib does not follow. "
            "Save it as one file (save_as_external_data=False)."
        )
    backend = OnnxBackend(model)
    if not (cards := [entry.value for entry in model.metadata_props if entry.key == MARK]):
        return backend
    card = Card.parse(cards[0])
    backend.blanks = {name: column.blank for name, column in zip(backend.blanks, card.columns, strict=True)}
    return Exported(backend, card, dates_as_days=True)


@dataclass(frozen=True)
class _Input:
    """`shape` is that of one row. A size that the file leaves open is -1."""

    name: str
    dtype: np.dtype
    shape: tuple[int, ...]


class OnnxBackend:
    """Inputs of one column each are matched by name; wider ones take the columns in order."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self.classes = onnx_graph.unzip_scores(graph)
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, cpu_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        declared = {given.name: given for given in graph.input}
        self._inputs = [_describe(declared[given.name]) for given in self._session.get_inputs()]
        names = [given.name for given in self._inputs]
        self.features = names if all(prod(given.shape) == 1 for given in self._inputs) else None
        self.blanks = onnx_graph.blank_words(graph, names)
        self.vocabularies = onnx_graph.vocabularies(graph)
        self._batch = 1 if self._session.get_inputs()[0].shape[:1] == [1] else _BATCH_ROWS
        self._label, self._score = self._output(_LABEL_TYPES, "label"), self._output(_SCORE_TYPES, "prob")
        self.scored = self._score is not None
        source = onnx_graph.source_of(graph, self._score) if self._score else None
        if self._label is None and (source is None or source.op_type.endswith("Regressor")):
            raise ModelError("The ONNX model gives neither classes nor their scores. Give a classifier.")
        if self._label is not None:
            self.scored = self.scored and not self._gives_margins()
            self.classes = self.classes or onnx_graph.classes_behind(graph, self._label)
        if self.classes is None and self._score is not None:
            self.classes = self._numbered_classes()
            self.numbered = self.classes is not None

    def _output(self, kinds: tuple[str, ...], hint: str) -> str | None:
        names = [output.name for output in self._session.get_outputs() if output.type in kinds]
        likely = names if len(names) < 2 else [name for name in names if hint in name.lower()]
        if len(names) > 1 and len(likely) != 1:
            raise ModelError(
                f"The ONNX model has the outputs {listing(names)}, and it is not clear which to read. "
                "Export it with one named 'label', one named 'probabilities', or both."
            )
        return likely[0] if likely else None

    def _numbered_classes(self) -> list[int] | None:
        """A network's classes are the positions of its scores. Text labels give no such order."""
        outputs = {output.name: output for output in self._session.get_outputs()}
        shape = outputs[self._score].shape
        width = shape[-1] if len(shape) > 1 else 1
        return list(range(max(2, width))) if self._label is None and isinstance(width, int) else None

    def answer(self, rows: pd.DataFrame, *, labels: bool, scores: bool) -> Reply:
        feed = self._feed(rows)
        wanted = [name for name in (self._label, self._score) if name is not None]
        batches = [
            self._session.run(
                wanted, {name: cells[start : start + self._batch] for name, cells in feed.items()}
            )
            for start in range(0, len(rows), self._batch)
        ]
        outputs = {name: np.concatenate(parts) for name, *parts in zip(wanted, *batches, strict=True)}
        if self._score is None:
            return Reply(labels=outputs[wanted[0]])
        given = outputs[self._score].reshape(len(rows), -1)
        if given.shape[1] == 1:
            # One score is the second class's chance. If it is a margin, `Model` finds a score below zero.
            return Reply(labels=outputs.get(self._label or ""), scores=np.hstack([1 - given, given]))
        numbers = (
            given.argmax(axis=1) if self.classes is None else np.array(self.classes)[given.argmax(axis=1)]
        )
        return Reply(labels=outputs[self._label] if self._label else numbers, scores=given)

    def _feed(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        widths = [prod(given.shape) for given in self._inputs]
        widths = [rows.shape[1]] if widths == [-1] else widths
        require_width(rows, sum(widths))
        columns = (values for _, values in rows.items())
        return {
            given.name: np.column_stack([self._cells(next(columns), given) for _ in range(width)]).reshape(
                len(rows), *given.shape
            )
            for given, width in zip(self._inputs, widths, strict=True)
        }

    def _cells(self, values: pd.Series, given: _Input) -> np.ndarray:
        if given.dtype == object:
            return as_text(values, self.blanks[given.name])
        numbers = encode_numbers(values)
        if given.dtype.kind != "f":
            require_whole(numbers, values.name)
        with np.errstate(over="ignore"):
            return numbers.astype(given.dtype)

    def rehearse(self) -> Reply:
        width = sum(abs(prod(given.shape)) for given in self._inputs)
        return self.answer(pd.DataFrame(trial_matrix(width)), labels=True, scores=True)

    def _gives_margins(self) -> bool:
        """Whether made-up rows show it at once. If the model refuses them, `Model` judges the real ones."""
        with suppress(Exception):
            return bool((np.asarray(self.rehearse().scores) < -1e-3).any())
        return False


def _describe(given: onnx.ValueInfoProto) -> _Input:
    tensor = given.type.tensor_type
    if not tensor.elem_type:
        raise ModelError(f"The ONNX model's input '{given.name}' is no tensor. Export it with tensor inputs.")
    shape = (
        tuple(size.dim_value or -1 for size in tensor.shape.dim[1:]) if tensor.HasField("shape") else (-1,)
    )
    return _Input(given.name, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape)
