"""Sliders that redraw a figure."""

from collections.abc import Callable, Iterable
from inspect import signature
from typing import Any


def slider(draw: Callable[..., Any], **choices: Iterable[Any]) -> None:
    """Show a slider for each named argument of `draw`, and redraw whenever one moves.

    Each slider steps through the values given for it, starting nearest the argument's default.
    """
    import ipywidgets
    import matplotlib.pyplot as plt
    from IPython.display import display

    def redraw(**values: Any) -> None:
        draw(**values)
        plt.show()

    controls = {}
    for name, values in choices.items():
        options = list(values)
        controls[name] = ipywidgets.SelectionSlider(
            options=[
                (f"{each:.3g}" if isinstance(each, float) else str(each), each) for each in options
            ],
            index=_nearest(options, signature(draw).parameters[name].default),
            description=name,
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"width": "28em"},
        )
    # Drawn once outside the widget, so that a fault in `draw` fails the cell.
    draw(**{name: control.value for name, control in controls.items()})
    plt.close()
    display(*controls.values(), ipywidgets.interactive_output(redraw, controls))


def _nearest(options: list[Any], default: Any) -> int:
    if isinstance(default, int | float):
        return min(range(len(options)), key=lambda index: abs(options[index] - default))
    return options.index(default) if default in options else 0
