"""OpenTURNS's sparse polynomial chaos: LARS with corrected leave-one-out selection."""

import numpy as np
import openturns as ot

from .contest import Predictor
from .functions import Floats

ot.Log.Show(ot.Log.NONE)
ot.TBB.Disable()


def openturns_chaos(degree: int, q: float, X: Floats, y: Floats) -> Predictor:
    inputs = X.shape[1]
    enumeration = (
        ot.HyperbolicAnisotropicEnumerateFunction(inputs, q) if q < 1 else ot.LinearEnumerateFunction(inputs)
    )
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * inputs, enumeration)
    strategy = ot.FixedStrategy(basis, enumeration.getBasisSizeFromTotalDegree(degree))
    selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
    distribution = ot.JointDistribution([ot.Uniform(0.0, 1.0)] * inputs)
    algorithm = ot.FunctionalChaosAlgorithm(
        X, y[:, None], distribution, strategy, ot.LeastSquaresStrategy(selection)
    )
    algorithm.run()
    model = algorithm.getResult().getMetaModel()
    return lambda points: np.asarray(model(points)).ravel()
