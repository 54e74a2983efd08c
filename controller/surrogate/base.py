"""What every surrogate shares: several outputs, statistics of the response, saving and loading."""

import json
import os
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Arrays, Floats, as_columns, as_points
from .marginals import Marginals, bounding_box
from .sensitivity import Moments, SobolIndices, moments, sobol_indices
from .validation import Accuracy, accuracy

_FORMAT = 1


class Surrogate(ABC):
    """Results have a last axis of outputs if, and only if, `y` had one."""

    _kinds: ClassVar[dict[str, type[Surrogate]]] = {}

    def __init_subclass__(cls) -> None:
        Surrogate._kinds.setdefault(cls.__name__, cls)

    def __init__(self, distributions: Sequence[Any] | None) -> None:
        self.distributions = distributions
        self._box: Floats | None = None
        self._marginals: Marginals | None = None
        self._flat = True
        self._constant: list[int] = []

    @abstractmethod
    def predict(self, X: ArrayLike) -> Floats: ...

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The constructor's arguments, but for the distributions."""

    @abstractmethod
    def _state(self) -> Arrays: ...

    @abstractmethod
    def _restore(self, arrays: Arrays) -> None: ...

    @property
    def n_features_in_(self) -> int:
        return self._fitted_box().shape[1]

    def validate(self, X: ArrayLike, y: ArrayLike) -> Accuracy:
        """The errors on points that the fit has not seen."""
        return accuracy(y, self.predict(X))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R^2, averaged over the outputs."""
        return float(np.mean(self.validate(X, y).r2))

    def moments(self, samples: int = 2**16, seed: int = 0) -> Moments:
        """Of the prediction, over the inputs' distributions; without them, over the box around the data."""
        return moments(self.predict(self._draw(samples, seed, copies=1)[0]))

    def sobol_indices(self, samples: int = 2**14, seed: int = 0) -> SobolIndices:
        """Of the whole predictor, over the same distributions as `moments`."""
        first, second = self._draw(samples, seed, copies=2)
        return sobol_indices(self.predict, first, second)

    def to_arrays(self) -> Arrays:
        """The fitted model as plain numeric arrays."""
        header = {
            "format": _FORMAT,
            "kind": type(self).__name__,
            "flat": self._flat,
            "constant": self._constant,
            "options": self._options(),
        }
        text = json.dumps(header, default=lambda value: np.asarray(value).tolist())
        arrays: Arrays = {"header": np.frombuffer(text.encode(), np.uint8), "box": self._fitted_box()}
        if self._marginals is not None:
            arrays["quantiles"] = self._marginals.quantiles
        return arrays | self._state()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        header = json.loads(bytes(arrays["header"]))
        if header["format"] != _FORMAT:
            raise ValueError(f"the model has format {header['format']}, and this version reads {_FORMAT}")
        model = Surrogate._kinds[header["kind"]](**header["options"])
        if not isinstance(model, cls):
            raise ValueError(f"the model is a {header['kind']}, not a {cls.__name__}; use Surrogate.load")
        model._box, model._flat = np.array(arrays["box"]), header["flat"]
        model._constant = header.get("constant", [])
        model._marginals = Marginals(np.array(arrays["quantiles"])) if "quantiles" in arrays else None
        model._restore(arrays)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a NumPy archive under exactly this name. An older file is replaced only by a whole one."""
        arrays: dict[str, Any] = self.to_arrays()
        partial = Path(f"{os.fspath(path)}.partial")
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. No pickle is involved."""
        with Path(path).open("rb") as file:
            try:
                if not zipfile.is_zipfile(file):
                    raise ValueError("it is not a whole NumPy archive")
                file.seek(0)
                return cls.from_arrays(dict(np.load(file, allow_pickle=False)))
            except KeyError as error:
                raise ValueError(f"{path} is not a saved surrogate: it lacks {error}") from None
            except (ValueError, TypeError, zipfile.BadZipFile) as error:
                raise ValueError(f"{path} cannot be loaded as a surrogate: {error}") from None

    def _accept(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Check the training data and note their form. Returns the points and (points, outputs) values."""
        points = as_points(X)
        values = as_columns(y, len(points), "y")
        if len(points) < 2 or values.shape[1] == 0:
            raise ValueError(f"a fit needs at least 2 points and one output; y has shape {np.shape(y)}")
        if max(np.abs(points).max(), np.abs(values).max()) > 1e150:
            raise ValueError("X or y holds a number above 1e150, whose square overflows; rescale or drop it")
        if self.distributions is not None:
            self._marginals = Marginals.of(self.distributions, points.shape[1])
        self._box, self._flat = np.array(bounding_box(points)), np.ndim(y) == 1
        self._constant = np.flatnonzero(np.ptp(points, axis=0) == 0.0).tolist()
        return points, values

    def _fitted_box(self) -> Floats:
        if self._box is None:
            raise ValueError(f"this {type(self).__name__} has not been fitted; call fit(X, y) first")
        return self._box

    def _inputs(self) -> Marginals:
        return self._marginals or Marginals.uniform(*self._fitted_box())

    def _draw(self, samples: int, seed: int, copies: int) -> Floats:
        """Without distributions, an input that never varied stays where it was."""
        points = self._inputs().draw(samples, seed, copies)
        if self._marginals is None:
            points[..., self._constant] = self._fitted_box()[0, self._constant]
        return points

    def _stacked(self, outputs: list[Floats]) -> Floats:
        self._fitted_box()
        return outputs[0] if self._flat else np.stack(outputs, axis=-1)
