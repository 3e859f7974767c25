"""Experiments: methods by name, cross-validation and significance tests."""

from typing import TYPE_CHECKING

from .._lazy import load_on_use

if TYPE_CHECKING:
    from .comparison import Comparison, compare
    from .evaluation import evaluate, summarize

__all__ = ["Comparison", "compare", "evaluate", "summarize"]
__getattr__ = load_on_use(
    __name__,
    {
        "Comparison": "comparison",
        "compare": "comparison",
        "evaluate": "evaluation",
        "summarize": "evaluation",
    },
)


def __dir__() -> list[str]:
    return __all__
