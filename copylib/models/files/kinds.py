"""Telling a model file's kind from its content, and handing it to the reader for that kind."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from copylib.errors import CopylibError, ModelError, first_line
from copylib.models.backend import Backend

_HEAD = 65_536
_EXTRAS = {"xgboost": "xgboost", "catboost": "catboost", "pypmml": "pmml"}


@dataclass(frozen=True)
class Kind:
    """`reader` is a module here with `read(raw)`. A bad file can crash a `native` reader's process."""

    name: str
    reader: str
    start: bytes
    native: bool = False
    runs_code: bool = False

    def import_reader(self) -> ModuleType:
        with explained(self.name):
            return import_module(f"copylib.models.files.{self.reader}")

    def read(self, raw: bytes) -> Backend:
        """A warning of another scikit-learn goes into the backend's `notes`, and so into reports."""
        reader = self.import_reader()
        with warnings.catch_warnings(record=True, action="always") as heard, explained(self.name, heard):
            backend: Backend = reader.read(raw)
        vars(backend)["notes"] = _version_notes(heard)
        return backend


SKOPS = Kind("skops", "skops_file", rb"PK\x03\x04", native=True)
ONNX = Kind("ONNX", "onnx_file", rb"\x08[\x01-\x20][\x12-\x42]", native=True)
PMML = Kind("PMML", "pmml_file", rb"(\xef\xbb\xbf)?\s*<(.*<)?(\w+:)?PMML\b")
SQL = Kind("SQL", "sql_file", rb"CASE\s")
PYTHON = Kind("Python", "python_file", rb'"""A copy made by Copylib', runs_code=True)
KINDS = (
    SKOPS,
    ONNX,
    Kind("XGBoost", "xgboost_file", rb'\{(\s*"|[LlIiU].{1,8})(learner|version|Config)', native=True),
    Kind("LightGBM", "lightgbm_file", rb"tree\r?\nversion=", native=True),
    Kind("CatBoost", "catboost_file", rb"CBM1", native=True),
    PMML,
    SQL,
    PYTHON,
    # A pickle as it is, or packed by joblib with zlib, gzip, bzip2, xz, lzma or lz4.
    Kind(
        "pickle",
        "pickle_file",
        rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n|x[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00|\x04\x22\x4d\x18",
        native=True,
        runs_code=True,
    ),
)


def recognise(raw: bytes) -> Kind:
    for kind in KINDS:
        if re.match(kind.start, raw[:_HEAD], re.DOTALL):
            return kind
    raise ModelError(
        f"The model file is {'of no kind that Copylib reads' if raw else 'empty'}. Give skops, ONNX, XGBoost "
        "(JSON or UBJ), LightGBM, CatBoost (.cbm), PMML, an MLflow folder, pickle or joblib."
    )


@contextmanager
def explained(kind: str, heard: Sequence[warnings.WarningMessage] = ()) -> Iterator[None]:
    """Turn whatever a library raises about a file into one sentence."""
    try:
        yield
    except CopylibError:
        raise
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        remedy = (
            f"In Copylib's folder, run: pip install -e '.[{_EXTRAS[package]}]'"
            if package in _EXTRAS
            else "Install it, or ask for the model as ONNX."
        )
        raise ModelError(f"This {kind} file needs '{error.name}', which is not installed. {remedy}") from None
    except Exception as error:
        remedy = " ".join(_version_notes(heard)) or "It may be damaged or cut short: save it again."
        raise ModelError(f"The {kind} file cannot be read ({first_line(error)}). {remedy}") from error


def _version_notes(heard: Sequence[warnings.WarningMessage]) -> list[str]:
    """scikit-learn warns once for each part of an estimator that another of its versions saved."""
    versions = {
        (facts["original_sklearn_version"], facts["current_sklearn_version"])
        for warning in heard
        if "original_sklearn_version" in (facts := vars(warning.message))
    }
    return [
        f"The model was saved by scikit-learn {saved} and is run here by {ours}, which does not promise the "
        "same answers. To be sure of them, ask for it as ONNX, or serve it and give its URL."
        for saved, ours in sorted(versions)
    ]
