"""`rlm` beside MASS, robustbase and statsmodels, formula included."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from timing import in_r, report, timed

import fdalab as fl

R_STUDY = """
y <- series[1:6000]
noises <- list(rcauchy, function(n) rt(n, 2), 0.2, 0.5, 0.8)
answer(timed(function() for (noise in noises) for (i in 1:1000) {
  x <- y + if (is.function(noise)) noise(6000) else as.vector(arima.sim(list(ar = noise), 6000))
  suppressWarnings(MASS::rlm(y ~ x))
}, 1)$seconds)
"""


def simulated(n):
    rng = np.random.default_rng(n)
    data = pd.DataFrame(
        {"x": rng.normal(size=n), "z": rng.uniform(size=n), "f": rng.choice(list("abc"), n)}
    )
    return data.assign(y=1 + 2 * data["x"] + (data["f"] == "b") + rng.standard_t(2, n))


def beside_r(task, data, formula, peer, repeats, **options):
    ours, fit = timed(lambda: fl.rlm(formula, data, **options), repeats + 1)
    r = in_r(f"answer(timed(function() coef({peer}({formula}, d)), {repeats}))", d=data)
    report(task, ours, peer, r["seconds"], np.abs(fit.params - r["value"]).max())
    return ours, fit


def one_fit(n, formula):
    data, repeats = simulated(n), 9 if n < 10_000 else 2
    task = f"{n:,} rows, {formula}"
    ours, fit = beside_r(f"Huber, {task}", data, formula, "MASS::rlm", repeats)
    theirs, other = timed(lambda: smf.rlm(formula, data).fit(), repeats)
    report(
        f"Huber, {task}", ours, "statsmodels", theirs, np.abs(fit.fitted - other.fittedvalues).max()
    )
    beside_r(f"MM, {task}", data, formula, "robustbase::lmrob", repeats // 2, method="MM")


if __name__ == "__main__":
    for n in (100, 6000, 600_000):
        for formula in ("y ~ x", "y ~ x + z + f"):
            one_fit(n, formula)
    ours, _ = timed(lambda: fl.studies.noisy_regressor(1000, progress=False), 1)
    theirs = in_r(R_STUDY, series=fl.datasets.hemisphere()["temperature"].to_numpy())
    report("The study, 5 × 1,000 data sets", ours, "MASS::rlm loop", theirs, np.nan)
