"""The same model in each library: a Gaussian kernel with one length scale an input, and a constant trend.

Each function fits on the unit cube and returns the predictor. Starts and bounds are set where a library's
defaults leave its length scales stuck; everything else is its own default.
"""

import warnings
from collections.abc import Callable

import egobox
import numpy as np
import openturns as ot
import pylibkriging
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from smt.surrogate_models import KRG

from .functions import Floats

Predictor = Callable[[Floats], Floats]

ot.Log.Show(ot.Log.NONE)
ot.TBB.Disable()
warnings.simplefilter("ignore")


def libkriging(X: Floats, y: Floats) -> Predictor:
    model = pylibkriging.Kriging(y, X, "gauss")

    def predict(points: Floats) -> Floats:
        # Its cost grows with the square of the batch.
        batches = (points[start : start + 250] for start in range(0, len(points), 250))
        return np.concatenate([model.predict(batch, False, False, False)[0].ravel() for batch in batches])

    return predict


def openturns(X: Floats, y: Floats) -> Predictor:
    inputs = X.shape[1]
    covariance, basis = ot.SquaredExponential([0.3] * inputs), ot.ConstantBasisFactory(inputs).build()
    fitter = ot.GaussianProcessFitter(X, y[:, None], covariance, basis)
    fitter.run()
    regression = ot.GaussianProcessRegression(fitter.getResult())
    regression.run()
    model = regression.getResult().getMetaModel()
    return lambda points: np.asarray(model(points)).ravel()


def scikit_learn(X: Floats, y: Floats) -> Predictor:
    kernel = ConstantKernel() * RBF([0.15] * X.shape[1], (1e-2, 1e2))
    return GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y).predict


def egobox_gpx(X: Floats, y: Floats) -> Predictor:
    model = egobox.Gpx.builder(seed=0).fit(X, y)
    return lambda points: model.predict(points).ravel()


def smt(X: Floats, y: Floats) -> Predictor:
    model = KRG(corr="squar_exp", theta0=[1e-2] * X.shape[1], print_global=False)
    model.set_training_values(X, y)
    model.train()
    return lambda points: np.concatenate(
        [model.predict_values(part) for part in np.array_split(points, 10)]
    ).ravel()


PEERS = {
    "libKriging": libkriging,
    "OpenTURNS": openturns,
    "scikit-learn": scikit_learn,
    "egobox": egobox_gpx,
    "SMT": smt,
}
