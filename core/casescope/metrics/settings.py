"""The choices that change a score, and the signatures that record them."""

from dataclasses import dataclass
from typing import Literal

from casescope import __version__
from casescope.errors import InputError
from casescope.options import option, options_of

BleuTokenizer = Literal["13a", "intl", "zh", "char"]
Smoothing = Literal["exp", "none", "floor", "add-k"]
USUAL_ORDERS = (1, 2, 3, 4)
# Counting n-grams takes memory in proportion to n.
MAX_ORDER = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreSettings:
    bleu_tokenize: BleuTokenizer = option("13a", "zh suits Chinese, char Japanese", caption="BLEU tokenizer")
    lowercase: bool = option(False, "BLEU ignores case; ROUGE always does, and chrF never", is_switch=True)
    smoothing: Smoothing = option("exp", "without it, one order with no match makes BLEU 0")
    effective_order: bool | None = option(
        None, "BLEU leaves out orders that the candidate is too short for; unless set, only for a pair"
    )
    rouge_tokenize: Literal["unicode", "ascii"] = option(
        "unicode", "unicode keeps decimals and signs; ascii is rouge-score's", caption="ROUGE tokenizer"
    )
    references: Literal["pooled", "best"] = option("pooled", "ROUGE sums over them, or takes the best F")
    stem: bool = option(False, "ROUGE compares Porter stems: lesions matches lesion", is_switch=True)
    split_sentences: bool = option(False, "ROUGE-Lsum also ends a sentence at . ! or ?", is_switch=True)
    rouge_orders: tuple[int, ...] = option(USUAL_ORDERS, "each N to score", caption="Another ROUGE-N")
    plain_typography: bool = option(
        False, "all metrics read curly quotes, ligatures and the like as plain", is_switch=True
    )

    def __post_init__(self) -> None:
        for name, each in options_of(ScoreSettings).items():
            if each.choices and getattr(self, name) not in each.choices:
                raise InputError(f"{name} is one of {', '.join(each.choices)}, not {getattr(self, name)!r}.")
        if not all(1 <= order <= MAX_ORDER for order in self.rouge_orders):
            raise InputError(f"The N of ROUGE-N runs from 1 to {MAX_ORDER}.")

    def signature(self, reference_count: int, own_fields: str) -> str:
        """A metric's own fields, between those that every metric has."""
        typography = "|typography:plain" if self.plain_typography else ""
        return f"nrefs:{reference_count}|{own_fields}{typography}|casescope:{__version__}"


DEFAULT_SETTINGS = ScoreSettings()
