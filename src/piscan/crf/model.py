"""A fitted classifier of genes, and its file."""

from dataclasses import asdict, dataclass

import numpy as np

from piscan.archive import open_archive, save_archive
from piscan.crf.curves import Curves
from piscan.crf.design import MAX_TIMES, Design
from piscan.crf.features import FEATURE_SETS, feature_names
from piscan.crf.labels import LABELS
from piscan.crf.scores import log_probabilities
from piscan.errors import PiscanError
from piscan.files import StrPath

KIND = "piscan CRF model"
VERSION = 1
GENES_AT_A_TIME = 8192  # so that their curves stay in cache


@dataclass(frozen=True)
class Model:
    design: Design
    values: str  # the kind of table it was fitted to
    feature_set: str
    labels: list[int]  # those it was shown, ascending; the first is the baseline
    coefs: np.ndarray  # by label after the first, and feature
    intercepts: np.ndarray
    lam: float
    violation: float | None  # of the KKT conditions, if the fit did not converge

    def check_applies_to(self, design: Design, sheet: StrPath) -> None:
        if design.seconds != self.design.seconds:
            raise PiscanError(
                f"{sheet}: the model is for the times {', '.join(self.design.time_names)}, "
                f"but this design has {', '.join(design.time_names)}"
            )

    def probabilities(self, curves: Curves) -> np.ndarray:
        """By label (0, 1, 2) and gene."""
        return np.hstack([self._probabilities(part) for part in curves.parts(GENES_AT_A_TIME)])

    def _probabilities(self, curves: Curves) -> np.ndarray:
        scores = np.repeat(self.intercepts[:, None], len(curves.genes), axis=1)
        features = FEATURE_SETS[self.feature_set](curves)
        for coefs, (_, values) in zip(self.coefs.T, features, strict=True):
            if coefs.any():
                scores += coefs[:, None] * values
        probabilities = np.zeros((len(LABELS), len(curves.genes)))
        probabilities[self.labels] = np.exp(log_probabilities(scores))
        return probabilities

    def save(self, path: StrPath) -> None:
        header = asdict(self)
        header["features"] = feature_names(self.design, self.feature_set)
        arrays = {name: header.pop(name) for name in ("coefs", "intercepts")}
        save_archive(path, KIND, VERSION, header, arrays)


def load_model(path: StrPath) -> Model:
    with open_archive(path, KIND, VERSION) as (header, arrays):
        stored = header["design"]
        treatment, control = map(str, stored["conditions"])
        design = Design((treatment, control), tuple(map(float, stored["seconds"])), stored["unit"])
        labels = [int(label) for label in header["labels"]]
        if len(design.seconds) > MAX_TIMES:
            raise ValueError("too many time points")
        features = feature_names(design, header["feature_set"])
        coefs = arrays["coefs"].astype(float, casting="safe")
        intercepts = arrays["intercepts"].astype(float, casting="safe")
        if not (
            labels in ([0, 1, 2], [0, 1], [0, 2], [1, 2])
            and coefs.shape == (len(labels) - 1, len(features))
            and intercepts.shape == coefs.shape[:1]
            and np.all(np.abs(np.append(coefs, intercepts)) < 1e100)
        ):
            raise ValueError("its coefficients do not fit its labels and features")
        violation = None if header["violation"] is None else float(header["violation"])
        kinds = str(header["values"]), header["feature_set"]
        return Model(design, *kinds, labels, coefs, intercepts, float(header["lam"]), violation)
