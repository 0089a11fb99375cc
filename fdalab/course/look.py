"""The look of the course's figures and printed numbers."""

from pathlib import Path

import numpy as np


def use_style() -> None:
    """Give every figure from here on the course's colour-blind-safe style."""
    import matplotlib.pyplot as plt

    # The notebook back end resets some settings as it loads, so it has to load first.
    plt.switch_backend(plt.get_backend())
    plt.style.use(Path(__file__).with_name("course.mplstyle"))
    np.set_printoptions(precision=4, suppress=True, legacy="1.25")
