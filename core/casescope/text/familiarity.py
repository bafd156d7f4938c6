"""Whether a text resembles those that a model was trained on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from casescope.arrays import Ints
from casescope.text.tokenizer import Tokenizer
from casescope.text.vocabulary import Vocabulary

MOSTLY_UNKNOWN, MAX_UNKNOWN_SHARE = "The model does not know most of the words.", 0.5
_ANOTHER_KIND = "This reads like an imaging or clinic note, and the model was trained on pathology reports."
_LEAST_TABLE_BITS, _MOST_TABLE_BITS = 12, 22
_MIN_CASES = 3
_MIN_WORDS = 10
# Another laboratory words things differently, so the limit lies well below the validation reports.
_LOW_QUANTILE, _ALLOWANCE = 0.005, 0.8
_MIN_CLINIC_CUES = 3
_MOST_FALSE_ALARMS = 0.02

# Imaging and clinic notes share most of their words with pathology reports. These tell them apart.
_CLINIC_CUES = """
    ct mri mr pet fdg suv uptake contrast intravenous enhancement enhancing hypodense hypoechoic echogenic
    attenuation signal weighted axial sagittal coronal views images imaging radiograph radiologist opacity
    opacities effusion pneumothorax sonographic ultrasound mammogram mammographic mammography birads rads
    technique comparison impression indication exam scan recommend complaint denies presents vitals vital
    pulse afebrile medications allergies mg daily plan assessment discussed clinic visit follow nausea
    fatigue pain cycles tolerated she her he his
"""
_PATHOLOGY_CUES = """
    specimen specimens formalin cassette cassettes submitted received labeled inked sectioned sections section
    gross grossly microscopic macroscopic histologic histological histology margin margins stain stains
    staining immunohistochemical immunohistochemistry immunostains slides block blocks frozen mitotic mitoses
    differentiated lymphovascular perineural invasion pathologist pt pn nuclear cells tissue addendum
"""
_CUES = frozenset((_CLINIC_CUES + _PATHOLOGY_CUES).split())


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Three checks: enough words, enough known pairs of neighbouring words, and no other kind of note."""

    known_pairs: NDArray[np.uint8] = field(repr=False)
    """A hashed bit table of the pairs that several training cases hold. It holds no text."""
    unknown_id: int
    min_share: float = 0.0
    min_words: int = 0
    clinic_cues: Sequence[int] = ()
    pathology_cues: Sequence[int] = ()
    min_words_for_pairs: int = 0
    """A model may know one-line diagnoses, whose few pairs say little."""

    @classmethod
    def learn(
        cls, training: Sequence[Sequence[Ints]], validation: Sequence[Sequence[Ints]], tokenizer: Tokenizer
    ) -> "Familiarity":
        """From each case's reports' ids. The limits leave nearly all validation reports unwarned."""
        unknown_id = tokenizer.unknown_id
        words = sum(len(ids) for case in training for ids in case)
        bits = min(max(words.bit_length() + 2, _LEAST_TABLE_BITS), _MOST_TABLE_BITS)
        counts = np.zeros(2**bits, dtype=np.int32)
        for case in training:
            counts[_pair_hashes(np.concatenate(case), unknown_id, bits)] += 1
        learnt = cls(
            np.packbits(counts >= _MIN_CASES),
            unknown_id,
            min_words=min(_MIN_WORDS, int(np.quantile([sum(map(len, case)) for case in validation], 0.05))),
            clinic_cues=_known_ids(_CLINIC_CUES.split(), tokenizer.vocabulary),
            pathology_cues=_known_ids(_PATHOLOGY_CUES.split(), tokenizer.vocabulary),
        )
        reports = [ids for case in validation for ids in case if len(ids) >= _MIN_WORDS] or validation[0]
        low = float(np.quantile([learnt.share(ids) for ids in reports], _LOW_QUANTILE))
        learnt = replace(learnt, min_share=_ALLOWANCE * low, min_words_for_pairs=_MIN_WORDS)
        trained_on_such_notes = np.mean([learnt.is_another_kind(ids) for ids in reports]) > _MOST_FALSE_ALARMS
        return replace(learnt, clinic_cues=(), pathology_cues=()) if trained_on_such_notes else learnt

    def share(self, ids: Ints) -> float:
        """Of the pairs of neighbouring words, those that are known."""
        hashes = _pair_hashes(ids, self.unknown_id, (8 * len(self.known_pairs)).bit_length() - 1)
        known = self.known_pairs[hashes >> 3] >> (7 - (hashes & 7)) & 1
        return int(np.count_nonzero(known)) / max(1, len(ids) - 1)

    def is_another_kind(self, ids: Ints) -> bool:
        words = set(ids.tolist())
        clinic = len(words.intersection(self.clinic_cues))
        return clinic >= _MIN_CLINIC_CUES and clinic > 1.5 * len(words.intersection(self.pathology_cues))

    def warning_of_whole(self, text: str, vocabulary: Vocabulary | None) -> str:
        """For a model that reads by section, since what gives such a note away stands outside those."""
        cues = _known_ids(_CUES.intersection(re.findall("[a-z]+", text.lower())), vocabulary)
        return _ANOTHER_KIND if self.is_another_kind(np.array(cues)) else ""

    def warning(self, ids: Ints, words_so_far: int) -> str:
        """For one report. `words_so_far` includes the earlier ones: a short addendum is nothing unusual."""
        if words_so_far < self.min_words:
            return f"Only {words_so_far} word{'s' * (words_so_far != 1)} to go on: too little to trust."
        if len(ids) < self.min_words_for_pairs:
            return MOSTLY_UNKNOWN if np.mean(ids == self.unknown_id) > MAX_UNKNOWN_SHARE else ""
        if len(ids) >= self.min_words and (share := self.share(ids)) < self.min_share:
            return (
                f"This text is unlike the model's training reports: it knows {share:.0%} of the word pairs."
            )
        return _ANOTHER_KIND if self.is_another_kind(ids) else ""


def _known_ids(words: Iterable[str], vocabulary: Vocabulary | None) -> list[int]:
    return (
        [] if vocabulary is None else vocabulary.ids([each for each in words if each in vocabulary]).tolist()
    )


def _pair_hashes(ids: Ints, unknown_id: int, bits: int) -> Ints:
    """Of the pairs whose words are both known. Stored tables depend on this hash: never change it."""
    known = ids != unknown_id
    wide = ids.astype(np.uint64)
    pairs = (wide[:-1] << np.uint64(32) | wide[1:])[known[:-1] & known[1:]]
    hashes: Ints = (pairs * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)).astype(np.int64)
    return hashes
