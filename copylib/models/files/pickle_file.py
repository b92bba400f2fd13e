"""Pickle and joblib files. Reading one runs its code, so `opening` asks for consent first."""

import io

import joblib

from copylib.models.backend import Backend
from copylib.models.estimators import backend_for


def read(raw: bytes) -> Backend:
    return backend_for(joblib.load(io.BytesIO(raw)))
