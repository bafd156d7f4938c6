"""The choices that change a score, and the signatures that record them."""

from dataclasses import dataclass
from typing import Literal, get_args

from casescope import __version__
from casescope.errors import InputError
from casescope.options import option

BleuTokenizer = Literal["13a", "intl", "zh", "char"]
Smoothing = Literal["exp", "none", "floor", "add-k"]
RougeTokenizer = Literal["unicode", "ascii"]
ReferenceMode = Literal["pooled", "best"]

CHOICES: dict[str, tuple[str, ...]] = {
    "bleu_tokenize": get_args(BleuTokenizer),
    "smoothing": get_args(Smoothing),
    "rouge_tokenize": get_args(RougeTokenizer),
    "references": get_args(ReferenceMode),
}
USUAL_ORDERS = (1, 2, 3, 4)
# Counting n-grams takes memory in proportion to n.
MAX_ORDER = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreSettings:
    bleu_tokenize: BleuTokenizer = option("13a", "BLEU's tokens: zh suits Chinese, char suits Japanese")
    lowercase: bool = option(False, "BLEU ignores case; ROUGE always does, and chrF never", is_switch=True)
    smoothing: Smoothing = option("exp", "without smoothing, one order with no match makes BLEU 0")
    effective_order: bool | None = option(
        None, "BLEU leaves out orders that the candidate is too short for; unless set, only for a pair"
    )
    rouge_tokenize: RougeTokenizer = option(
        "unicode", "unicode keeps decimals, signs and every script; ascii gives rouge-score's values"
    )
    references: ReferenceMode = option("pooled", "ROUGE sums over the references, or takes the best F")
    stem: bool = option(False, "ROUGE compares Porter stems: lesions matches lesion", is_switch=True)
    split_sentences: bool = option(False, "ROUGE-Lsum also ends a sentence at . ! or ?", is_switch=True)
    rouge_orders: tuple[int, ...] = USUAL_ORDERS
    plain_typography: bool = option(
        False, "all metrics read curly quotes, ligatures and the like as plain", is_switch=True
    )

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is one of {', '.join(choices)}, not {getattr(self, name)!r}.")
        if not all(1 <= order <= MAX_ORDER for order in self.rouge_orders):
            raise InputError(f"The N of ROUGE-N runs from 1 to {MAX_ORDER}.")

    def uses_effective_order(self, *, corpus: bool) -> bool:
        return not corpus if self.effective_order is None else self.effective_order

    def signature(self, reference_count: int, own_fields: str) -> str:
        """A metric's own fields, between those that every metric has."""
        typography = "|typography:plain" if self.plain_typography else ""
        return f"nrefs:{reference_count}|{own_fields}{typography}|casescope:{__version__}"


DEFAULT_SETTINGS = ScoreSettings()
