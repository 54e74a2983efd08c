"""The same model in each library: a Gaussian kernel with one length scale an input, and a constant trend.

Each function fits on the unit cube and returns the predictor. Its first argument is the setting that decides
the library's speed and whether its length scales get stuck; `PEERS` lists the values to try.
"""

import io
import warnings
from contextlib import redirect_stdout

import egobox
import numpy as np
import openturns as ot
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from smt.surrogate_models import KRG

from .contest import Predictor
from .functions import Floats

ot.Log.Show(ot.Log.NONE)
ot.TBB.Disable()
warnings.simplefilter("ignore")


def _in_batches(predict: Predictor) -> Predictor:
    """Batches stay in the processor's cache."""
    return lambda points: np.concatenate([predict(batch).ravel() for batch in np.array_split(points, 40)])


def openturns(scale: float, X: Floats, y: Floats) -> Predictor:
    inputs = X.shape[1]
    covariance, basis = ot.SquaredExponential([scale] * inputs), ot.ConstantBasisFactory(inputs).build()
    fitter = ot.GaussianProcessFitter(X, y[:, None], covariance, basis)
    fitter.run()
    regression = ot.GaussianProcessRegression(fitter.getResult())
    regression.run()
    model = regression.getResult().getMetaModel()
    return lambda points: np.asarray(model(points)).ravel()


def scikit_learn(scale: float, X: Floats, y: Floats) -> Predictor:
    kernel = ConstantKernel() * RBF([scale] * X.shape[1], (1e-2, 1e2))
    model = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
    return _in_batches(model.predict) if len(X) > 50 else model.predict


def egobox_gpx(starts: int, X: Floats, y: Floats) -> Predictor:
    model = egobox.Gpx.builder(seed=0, theta_n_start=starts).fit(X, y)
    return lambda points: model.predict(points).ravel()


def smt(X: Floats, y: Floats) -> Predictor:
    """With its own ten starts, as the yardstick of accuracy. With one it is still far from the fastest."""
    # Its default nugget of 100 epsilons cannot factorise 1,000 points; each failure prints every eigenvalue.
    nugget = max(100, len(X) / 2) * float(np.finfo(float).eps)
    model = KRG(corr="squar_exp", theta0=[1e-2] * X.shape[1], nugget=nugget, print_global=False)
    model.set_training_values(X, y)
    with redirect_stdout(io.StringIO()):
        model.train()
    return _in_batches(model.predict_values)


PEERS = {
    "OpenTURNS": (openturns, [0.1, 0.3, 1.0]),
    "scikit-learn": (scikit_learn, [0.15, 0.5]),
    "egobox": (egobox_gpx, [1, 3, 10]),
}
