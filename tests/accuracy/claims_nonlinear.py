"""The errors and band of `fit_curve`, and the set, probabilities and test of `identify`."""

import numpy as np
from scipy import stats

import fdalab as fl
from fdalab.nonlinear.identification import distinct_families
from tests.accuracy.harness import Trial, observe
from tests.reference.curve_data import TYPICAL

FAMILIES = list(distinct_families(None))
SURE = 0.7


def _covered(fit, x, parameters, again, label):
    band, curve = fit.band(x), fit.family(x, *parameters)
    wide = fit.band(x, observation=True)
    reach = stats.t.ppf(0.975, fit.df_residual) * fit.se
    return {
        f"{label}: estimate ± t × `se` covers (95%)": np.mean(
            abs(fit.params - parameters) <= reach
        ),
        f"{label}: `band` covers (95%)": np.mean(band["lower"].le(curve) & band["upper"].ge(curve)),
        f"{label}: `band` covers an observation (95%)": np.mean(
            wide["lower"].le(again) & wide["upper"].ge(again)
        ),
    }


def built_in_curve(rng, n, noise):
    x, parameters = np.linspace(0.2, 4, n), TYPICAL["f23"]
    y, again = observe(rng, noise, np.tile(fl.find_family("f23")(x, *parameters), (2, 1)), 0.2, x)
    return _covered(fl.fit_curve("f23", x, y), x, parameters, again, "`fit_curve`, logistic")


def _peak(x, height, middle, width):
    return height * np.exp(-(((x - middle) / width) ** 2))


def own_curve_on_unix_times(rng, n, noise):
    x, parameters = 1.7e9 + np.linspace(0, 60, n), (5, 1.7e9 + 35, 12)
    y, again = observe(rng, noise, np.tile(_peak(x, *parameters), (2, 1)), 0.2, x)
    fit = fl.fit_curve(_peak, x, y, parameters)
    return _covered(fit, x, parameters, again, "`fit_curve`, a peak in Unix time")


DOSES = np.r_[0, np.geomspace(0.1, 30, 5)]
DOSE_RESPONSE = {"bottom": 1, "top": 5, "ed50": 2, "slope": 1.3}


def doses_and_groups(rng, n, noise):
    """Two groups have one curve. Noise that is unequal has the right weights."""
    x, groups = DOSES.repeat(n // 6), np.arange(n) % 2
    curve = fl.find_family("log-logistic")(x, *DOSE_RESPONSE.values())
    y, again = observe(rng, noise, np.tile(curve, (2, 1)), 0.2, curve)
    weights = (0.4 + 1.2 * (curve - 1) / np.ptp(curve)) ** -2 if noise == "unequal" else None
    one = fl.fit_curve("log-logistic", x, y, weights=weights)
    two = fl.fit_curve("log-logistic", x, y, weights=weights, groups=groups, varying=["ed50"])
    limits, wide = one.intervals(), two.band(observation=True)
    ed90 = one.interval(lambda p: p["ed50"] * 9 ** (1 / p["slope"]))
    truth = list(DOSE_RESPONSE.values())
    claims = {
        "`intervals` cover (95%)": np.mean(limits["lower"].le(truth) & limits["upper"].ge(truth)),
        "`interval` covers the ED90 (95%)": ed90["lower"] <= 2 * 9 ** (1 / 1.3) <= ed90["upper"],
        "`band` by groups covers an observation (95%)": np.mean(
            wide["lower"].le(again) & wide["upper"].ge(again)
        ),
        "`anova` rejects a shared ED50 (5%)": fl.anova(one, two)["p-value"].iloc[1] <= 0.05,
        "`lack_of_fit` rejects a true family (5%)": one.lack_of_fit()["p-value"].iloc[1] <= 0.05,
    }
    return {f"`fit_curve`, log-logistic: {claim}": held for claim, held in claims.items()}


def two_valleys(rng, n, _):
    x, truth = np.repeat([0, 1, 2, 4, 8, 16, 32, 64], n // 8), [100, 1, 8, 1.5]
    y = rng.normal(fl.find_family("Weibull")(x, *truth), 10)
    limits = fl.fit_curve("Weibull", x, y).intervals()
    held = np.mean(limits["lower"].le(truth) & limits["upper"].ge(truth))
    return {"`fit_curve`, Weibull with two valleys: `intervals` cover (95%)": held}


def ranking(rng, n, noise):
    """The truth is any of the families, as the probabilities assume, with noise of 2% to 30%."""
    family, x = FAMILIES[rng.integers(len(FAMILIES))], np.linspace(0.2, 4, n)
    curve = family(x, *(TYPICAL[family.id] * rng.uniform(0.75, 1.3, len(family.parameters))))
    result = fl.identify(
        x, observe(rng, noise, curve, curve.std() * 10 ** rng.uniform(-1.7, -0.5), x)
    )
    claimed, right = result.table["probability"].iloc[0], result.best == family.id
    sure = 1 if claimed > SURE else np.nan
    return {
        "`identify`: `plausible` holds the truth (90% or more)": family.id in result.plausible,
        "`identify`: the best family's mean probability": claimed,
        "`identify`: the best family is right (as the row above)": right,
        f"`identify`: that probability, where it is over {SURE}": claimed * sure,
        "`identify`: the best family is then right (as the row above)": right * sure,
    }


def _rejects(rng, x, y):
    test = fl.identify(x, y, "f6", lack_of_fit=True, n_bootstrap=99, seed=rng)
    return test.lack_of_fit_p <= 0.05


def lack_of_fit(rng, n, noise):
    x = rng.uniform(0.3, 12, n)
    y = observe(rng, noise, 10 * np.exp(-x / 4), 0.4, x)
    return {"`identify`: lack of fit rejects a true family (5%)": _rejects(rng, x, y)}


def lack_of_fit_as_noise_follows_the_mean(rng, n, _):
    x = rng.uniform(0.3, 12, n)
    mean = 10 * np.exp(-x / 4)
    responses = {
        "a constant CV": mean * rng.normal(1, 0.1, n),
        "Poisson counts": rng.poisson(3 * mean),
    }
    claim = "`identify`: lack of fit rejects a true family, with {} (5%)"
    return {claim.format(name): _rejects(rng, x, y) for name, y in responses.items()}


TRIALS = [
    Trial(built_in_curve, (12, 500), repeats=300),
    Trial(own_curve_on_unix_times, (12, 500), repeats=200),
    Trial(doses_and_groups, (18, 120), repeats=200),
    Trial(two_valleys, (16, 64), 200, ("normal",)),
    Trial(ranking, (6, 200), repeats=150),
    Trial(lack_of_fit, (12, 300), repeats=600),
    Trial(lack_of_fit_as_noise_follows_the_mean, (12, 300), repeats=600, noises=("normal",)),
]
