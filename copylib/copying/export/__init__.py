"""A copy in the formats that other systems run. None is handed over before it has been run itself."""

import warnings
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import pandas as pd

from copylib import progress
from copylib.copying.copy import Copy
from copylib.copying.export.checking import Check, check_export
from copylib.copying.export.facts import REFERS_NONE, referral_rule
from copylib.data.writing import whole_file
from copylib.errors import CopylibError, listing

# Suffix: title, and the module here whose `write(copy)` gives the bytes.
_FORMATS = {
    ".onnx": ("ONNX", "to_onnx"),
    ".skops": ("scikit-learn (skops)", "to_skops"),
    ".sql": ("SQL", "to_sql"),
    ".pmml": ("PMML", "to_pmml"),
    ".py": ("Python", "to_python"),
    ".csv": ("Readable table", "to_table"),
    ".copylib": ("Copylib copy", "to_archive"),
}
_READABLE = (".sql", ".pmml", ".py", ".csv")


@dataclass(frozen=True)
class Export(Check):
    """A file's content, and how its decisions compared with the copy's."""

    suffix: str
    content: bytes

    def __repr__(self) -> str:
        return f"<Export: {self.suffix}, {len(self.content):,} bytes. {self.summary}>"


def suffixes_for(family: str) -> dict[str, str]:
    """The title of each suffix that suits a family, for choosing before the copy is made."""
    readable = family in ("tree", "scorecard")
    return {suffix: title for suffix, (title, _) in _FORMATS.items() if readable or suffix not in _READABLE}


def formats_for(copy: Copy) -> dict[str, str]:
    """The title of each suffix that this copy can be exported to."""
    return {suffix: title for suffix, (title, _) in _FORMATS.items() if not _obstacle(copy, suffix)}


def export_bytes(copy: Copy, suffix: str, rows: pd.DataFrame | None = None) -> Export:
    """Write the copy and run what was written, on probe rows and on some of `rows` if given."""
    suffix = "." + suffix.lower().lstrip(".")
    if obstacle := _obstacle(copy, suffix):
        raise CopylibError(f"{obstacle} Choose one of {listing(formats_for(copy))}.")
    title, writer = _FORMATS[suffix]
    progress.step(0.0, f"Writing the export: {title}")
    content = import_module(f"{__name__}.{writer}").write(copy)
    with progress.part(0.4, 1.0, "Checking the export against the copy"):
        check = check_export(copy, suffix, content, rows)
    check = replace(check, summary=f"{check.summary} {_left_out(copy, suffix)}".strip())
    return Export(**vars(check), suffix=suffix, content=content)


def export_copy(copy: Copy, path: str | Path, rows: pd.DataFrame | None = None) -> Export:
    """Export in the format that the suffix names. The file is written whole or not at all."""
    path = Path(path).expanduser()
    export = export_bytes(copy, path.suffix, rows)
    try:
        with whole_file(path, private=False) as file:
            file.write(export.content)
    except OSError as error:
        raise CopylibError(
            f"The export cannot be saved as '{path}': {error.strerror}. "
            "Check that the folder exists and can be written to."
        ) from None
    if left_out := _left_out(copy, export.suffix):
        warnings.warn(left_out, stacklevel=3)
    return export


def _left_out(copy: Copy, suffix: str) -> str:
    """What whoever deploys the file must add to it."""
    if suffix == ".copylib" or not (rule := referral_rule(copy)):
        return ""
    scoreless = " SQL gives no probability, so that needs another format." * (suffix == ".sql")
    return f"{REFERS_NONE} {rule}{scoreless}"


def _obstacle(copy: Copy, suffix: str) -> str | None:
    if suffix not in _FORMATS:
        return f"No export format has the suffix '{suffix}'."
    if suffix not in suffixes_for(copy.family):
        return f"Only a tree or a scorecard can be written as {suffix}, and this is a {copy.family} copy."
    if suffix == ".skops" and copy.threshold is not None and len(copy.classes_) > 2:
        return "scikit-learn cannot apply a cut-off among more than two classes."
    return None
