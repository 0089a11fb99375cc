"""`gam` beside mgcv's gam() and bam()."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import in_r, report, timed

import fdalab as fl

CHAPTER = runpy.run_path(str(Path(__file__).parents[1] / "reference" / "chapter.py"))["MODELS"]


def in_mgcv(call, data, repeats):
    code = f"answer(timed(function() head(fitted({call}), 100), {repeats}))"
    return in_r(f"suppressMessages(library(mgcv)); {code}", d=data)


def compare(task, ours, fit, peer, call, data, repeats):
    r = in_mgcv(call, data, repeats)
    gap = np.abs(fit.fitted[:100] - r["value"]).max() / fit.fitted.std()
    report(task, ours, peer, r["seconds"], gap)
    return r["seconds"] / ours


def chapter_model(name):
    formula, load, options = CHAPTER[name]
    data = load()
    ours, fit = timed(lambda: fl.gam(formula, data, **options), 7)
    family, method = options.get("family", "gaussian"), options.get("method", "REML")
    select = str(options.get("select", False)).upper()
    call = f"gam({formula}, {family}, d, method = '{method}', select = {select})"
    return compare(name, ours, fit, "gam", call, data, 7)


def simulated(n, family):
    rng = np.random.default_rng(n)
    a, b, c, d = rng.uniform(size=(4, n))
    eta = np.sin(7 * a) + np.exp(b) + 2 * np.exp(-40 * (c - 0.3) ** 2) + 0.3 * d**2 - 2.5
    y = {
        "gaussian": eta + rng.normal(size=n),
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-eta))),
        "poisson": rng.poisson(np.exp(eta)),
        "nb": rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    }[family]
    return pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "d": d})


def four_smooths(bs):
    return "y ~ " + " + ".join(f"s({name}, bs = '{bs}')" for name in "abcd")


def many_rows(n, family, bs, peers):
    data, formula = simulated(n, family), four_smooths(bs)
    ours, fit = timed(lambda: fl.gam(formula, data, family))
    calls = {
        "gam": f"gam({formula}, {family}(), d, method = 'REML')",
        "bam": f"bam({formula}, {family}(), d)",
        "bam, discrete": f"bam({formula}, {family}(), d, discrete = TRUE)",
    }
    for peer in peers:
        compare(f"{n:,} rows, {family}, {bs}", ours, fit, peer, calls[peer], data, 3)


def peak_memory(family, bs):
    """Fit a million rows in this process, and print the most memory that it has ever held."""
    import resource

    seconds, _ = timed(lambda: fl.gam(four_smooths(bs), simulated(10**6, family), family), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"1,000,000 rows, {family}, {bs}: {seconds:.1f} s, peak {peak:.0f} MiB", flush=True)


if __name__ == "__main__" and len(sys.argv) > 1:
    peak_memory(*sys.argv[1:])
elif __name__ == "__main__":
    for case in (["gaussian", "tp"], ["binomial", "tp"]):
        subprocess.run([sys.executable, __file__, *case], check=True)
    ratios = [chapter_model(name) for name in CHAPTER]
    print(f"Geometric mean for the chapter's models: {np.exp(np.mean(np.log(ratios))):.1f}x")
    for family in ("gaussian", "binomial"):
        for bs in ("cr", "tp"):
            many_rows(200_000, family, bs, ["bam", "bam, discrete"])
    many_rows(5000, "poisson", "cr", ["gam", "bam, discrete"])
    many_rows(5000, "nb", "cr", ["gam", "bam, discrete"])
