"""The cost of `import fdalab`, beside that of the libraries it cannot do without."""

import subprocess
import sys
import time


def seconds(code):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    runs = [
        (seconds("import fdalab"), seconds("import numpy, pandas, scipy.linalg")) for _ in range(9)
    ]
    ours, floor = map(min, zip(*runs, strict=True))
    print(
        f"\n`import fdalab`: {ours:.2f} s, {ours / floor:.2f} times NumPy, pandas and scipy.linalg"
    )
