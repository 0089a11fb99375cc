"""The cost of `import fdalab`, beside that of the libraries it cannot do without."""

import compileall
import subprocess
import sys
import time

import fdalab

IMPORTS = ["import numpy, pandas, scipy.linalg", "import fdalab", "from fdalab import *"]


def seconds(code):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    compileall.compile_dir(fdalab.__path__[0], quiet=1)  # as pip has done for the others
    least = [min(each) for each in zip(*(map(seconds, IMPORTS) for _ in range(9)), strict=True)]
    print("\n| Import | Time | Share of the first |\n|---|---|---|")
    for code, each in zip(IMPORTS, least, strict=True):
        print(f"| `{code}` | {each:.2f} s | {each / least[0]:.2f} |")
