"""A fitted model as one .npz file: a JSON header and plain arrays, never a pickle."""

import json
import zipfile
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import PathLike, write_atomically
from ..training import History
from .linear import Linear
from .networks import Network
from .predictor import Predictor
from .record import Record
from .terms import Term
from .windows import Encoding

FORMAT = 1


def write_model(path: PathLike, predictor: Predictor, record: Record) -> None:
    header = {
        "record": asdict(record),
        "encoding": asdict(predictor.encoding),
        "networks": [asdict(network) for network in predictor.networks],
        "depth": predictor.linear.depth,
        "usual": predictor.usual,
        "widths": predictor.widths,
    }
    text = json.dumps(header, default=lambda value: value.tolist())
    arrays: dict[str, Any] = {
        "npattn_format": np.array(FORMAT),
        "header": np.frombuffer(text.encode(), np.uint8),
        "ridge": predictor.ridge.weights,
        "linear": predictor.linear.weights,
    }
    for number, network in enumerate(predictor.networks):
        arrays |= {f"network{number}.{k}": value for k, value in network.model.params.items()}
    write_atomically(path, lambda file: np.savez(file, **arrays))


def read_model(path: PathLike) -> tuple[Predictor, Record]:
    try:
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                raise _foreign(path)
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                if "npattn_format" not in arrays:
                    raise _foreign(path)
                if (version := int(arrays["npattn_format"])) > FORMAT:
                    raise InputError(
                        f"{path} has format {version}, and this npattn reads up to {FORMAT}; "
                        "it was saved by a newer release, so upgrade npattn"
                    )
                return _rebuild(arrays)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot open {path}: {error.strerror}; give a saved model") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is cut short or damaged ({error}); copy it again, or fit the model again"
        ) from error


def _foreign(path: PathLike) -> InputError:
    return InputError(f"{path} is not an npattn model; make one with npattn fit --out model.npz")


def _rebuild(arrays: Any) -> tuple[Predictor, Record]:
    header = json.loads(arrays["header"].tobytes())
    terms = [Term(**term) for term in header["encoding"]["terms"]]
    encoding, depth = Encoding(**header["encoding"] | {"terms": terms}), header["depth"]
    shape = encoding.horizon, depth * len(terms) + 1
    ridge, linear = (Linear(arrays[name].reshape(shape), depth) for name in ("ridge", "linear"))
    networks = [Network(**n | {"history": History(**n["history"])}) for n in header["networks"]]
    for number, network in enumerate(networks):
        for name, value in network.model.params.items():
            value[...] = arrays[f"network{number}.{name}"].reshape(value.shape)
    calibration = header["usual"], header["widths"]
    return Predictor(encoding, ridge, linear, networks, *calibration), Record(**header["record"])
