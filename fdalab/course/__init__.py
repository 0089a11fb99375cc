"""What the lessons need beyond the statistics: `from fdalab import course`."""

from fdalab.course.exercises import Exercise
from fdalab.course.ledger import compare, published
from fdalab.course.look import use_style
from fdalab.course.sliders import slider

__all__ = ["Exercise", "compare", "published", "slider", "use_style"]
