"""The format in which inputs and answers pass between processes and languages.

A folder holds ``index.json``. In it, ``{"_file", "type", "shape"}`` stands for a raw column-major
array, and ``{"_csc", "indices", "indptr", "shape"}`` for a sparse matrix.
"""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

READY = "<reply ready>"
TYPES = {"integer": np.int32, "double": np.float64}


def save(folder: Path, content: dict[str, Any]) -> None:
    folder.mkdir(exist_ok=True)
    files = map("{}.bin".format, itertools.count())

    def encode(value: Any) -> Any:
        if sp.issparse(value):
            csc = value.tocsc()
            return {
                "_csc": csc.data,
                "indices": csc.indices,
                "indptr": csc.indptr,
                "shape": csc.shape,
            }
        if np.ndim(value) == 0:
            return value.item()
        file, kind = next(files), "integer" if value.dtype.kind in "iu" else "double"
        value.astype(TYPES[kind], copy=False).ravel(order="F").tofile(folder / file)
        return {"_file": file, "type": kind, "shape": value.shape}

    (folder / "index.json").write_text(json.dumps(content, default=encode))


def load(folder: Path) -> dict[str, Any]:
    def decode(entry: dict[str, Any]) -> Any:
        if "_file" in entry:
            values = np.fromfile(folder / entry["_file"], TYPES[entry["type"]])
            return values.reshape(entry["shape"], order="F")
        if "_csc" in entry:
            return sp.csc_matrix((entry["_csc"], entry["indices"], entry["indptr"]), entry["shape"])
        return entry

    return json.loads((folder / "index.json").read_text(), object_hook=decode)
