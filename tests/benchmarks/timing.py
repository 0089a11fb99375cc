"""What the benchmarks share. They print ratios; no test depends on a time."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

R_PRELUDE = """
timed <- function(run, repeats = 3) {
  seconds <- Inf
  for (i in seq_len(repeats)) {
    start <- Sys.time()
    value <- run()
    seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = seconds, value = value)
}
answer <- function(x) cat(jsonlite::toJSON(x, digits = NA, auto_unbox = TRUE))
"""


def timed(run, repeats=5):
    """Return the least time of several runs, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = run()
        times.append(time.perf_counter() - start)
    return min(times), value


def in_r(code, rscript="Rscript", **inputs):
    """Run R code that ends in answer(...). Each input, a matrix or a frame, becomes a variable."""
    with tempfile.TemporaryDirectory() as folder:
        lines = [R_PRELUDE]
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                value.astype(float).ravel(order="F").tofile(Path(folder, name))
                numbers = f"readBin('{name}', 'double', {value.size})"
                lines.append(f"{name} <- matrix({numbers}, {len(value)})")
            else:
                value.to_csv(Path(folder, name), index=False)
                lines.append(f"{name} <- read.csv('{name}', stringsAsFactors = TRUE)")
        Path(folder, "run.R").write_text("\n".join([*lines, code]), encoding="utf-8")
        return json.loads(subprocess.check_output([rscript, "run.R"], cwd=folder))


def report(task, ours, peer, theirs, difference):
    """Print one comparison, with how far apart the two answers are."""
    print(
        f"{task:<52} {ours:8.4f} s   {peer:<20} {theirs:8.4f} s  {theirs / ours:7.1f}x"
        f"   differ by {difference:.0e}",
        flush=True,
    )
