"""An R process that stays open, so that its start-up is never timed."""

import atexit
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_LOOP = """
local({
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  code <- parse(text = jsonlite::fromJSON(line))
  start <- Sys.time()
  value <- suppressWarnings(suppressMessages(eval(code, globalenv())))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  value <- if (is.numeric(value)) as.numeric(head(c(value), 200)) else numeric()
  cat(jsonlite::toJSON(list(seconds, value), digits = NA), "\\n", sep = "")
  flush(stdout())
}
})
"""
_HELPERS = """
drawn <- function(code) { png(tempfile(), 640, 480); code; dev.off(); NULL }
printed <- function(x) { capture.output(print(x)); NULL }
"""


class RSession:
    def __init__(self, *packages, rscript="Rscript"):
        self._folder = tempfile.TemporaryDirectory()
        atexit.register(self.close)
        Path(self._folder.name, "loop.R").write_text(_LOOP, encoding="utf-8")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([rscript, "loop.R"], cwd=self._folder.name, **pipes)
        self.run(_HELPERS + "".join(f"library({name});" for name in packages))

    def close(self):
        self._process.communicate()
        self._folder.cleanup()

    def run(self, code):
        """Return the seconds that the code took, and the first numbers of its value."""
        print(json.dumps(code), file=self._process.stdin, flush=True)
        (seconds,), value = json.loads(self._process.stdout.readline())
        return seconds, np.array(value, dtype=float)

    def assign(self, **variables):
        """Give R vectors, matrices and data frames by name."""
        for name, value in variables.items():
            path = Path(self._folder.name, name)
            if isinstance(value, np.ndarray):
                value.astype(float).ravel(order="F").tofile(path)
                numbers = f"readBin('{name}', 'double', {value.size})"
                self.run(f"{name} <- drop(matrix({numbers}, {len(value)}))")
            else:
                value.to_csv(path, index=False)
                self.run(f"{name} <- read.csv('{name}', stringsAsFactors = TRUE)")

    def peer(self, code, times=1):
        """Return the code as a peer for a `Task`. It may do only 1/`times` of the job."""

        def timed():
            seconds, value = self.run(code)
            return seconds * times, value

        return timed
