"""What the lessons need beyond the statistics: `from fdalab import course`."""

from fdalab.course.exercises import Exercise
from fdalab.course.ledger import (
    compare,
    compare_replicates,
    compare_summary,
    published,
    stored_study,
)
from fdalab.course.look import use_style
from fdalab.course.offline import fossil_or_simulated
from fdalab.course.sliders import slider

__all__ = [
    "Exercise",
    "compare",
    "compare_replicates",
    "compare_summary",
    "fossil_or_simulated",
    "published",
    "slider",
    "stored_study",
    "use_style",
]
