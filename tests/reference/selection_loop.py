"""The thesis's Algorithms 2 and 3 as they are written, one statsmodels fit at a time."""

import numpy as np
import statsmodels.api as sm


def _ols(columns, y, chosen):
    return sm.OLS(y, np.column_stack([np.ones(len(y)), columns[:, chosen]])).fit()


def _unaliased(columns):
    chosen, centred = [], columns - columns.mean(axis=0)
    for position, column in enumerate(centred.T):
        earlier = centred[:, chosen]
        rest = column - earlier @ np.linalg.lstsq(earlier, column)[0]
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column):
            chosen.append(position)
    return chosen


def significance(columns, y):
    chosen = _unaliased(columns)
    while chosen and (p_values := _ols(columns, y, chosen).pvalues[1:]).max() > 0.05:
        del chosen[p_values.argmax()]
    return chosen, _ols(columns, y, chosen).rsquared_adj


def backward(columns, y):
    path = [_unaliased(columns)]
    while path[-1]:
        smaller = [[c for c in path[-1] if c != dropped] for dropped in path[-1]]
        path.append(max(smaller, key=lambda chosen: _ols(columns, y, chosen).rsquared))
    return max(
        ((chosen, _ols(columns, y, chosen).rsquared_adj) for chosen in path), key=lambda m: m[1]
    )
