"""The words by which a specimen line is known: organs and procedures."""

import re

from casescope.structure.cues import cues

_WORDS_OF_ORGANS = (
    "breast mammary nipple areola mastectomy lumpectomy",
    "colon colonic colorectal cecum cecal caecum caecal sigmoid rectum rectal rectosigmoid colectomy "
    "hemicolectomy anus anal appendix appendiceal appendectomy",
    "intestine bowel duodenum duodenal jejunum ileum ileal ampulla ampullary",
    "stomach gastric antrum antral cardia pylorus gastrectomy",
    "esophagus esophageal oesophagus oesophageal gastroesophageal esophagectomy",
    "liver hepatic hepatectomy gallbladder bile biliary cholecystectomy",
    "pancreas pancreatic pancreatectomy whipple",
    "lung lungs pulmonary bronchus bronchial pneumonectomy rul rml rll lul lll",
    "pleura pleural mediastinum mediastinal thymus thymic pericardium heart",
    "kidney kidneys renal nephrectomy",
    "bladder urothelial ureter urethra urine cystectomy turbt",
    "prostate prostatic prostatectomy turp",
    "testis testicle testicular orchiectomy penis scrotum foreskin",
    "ovary ovaries ovarian fallopian adnexa oophorectomy",
    "uterus uterine endometrium endometrial myometrium hysterectomy placenta",
    "cervix endocervix endocervical vagina vaginal vulva vulvar",
    "peritoneum peritoneal omentum omental mesentery retroperitoneum retroperitoneal diaphragm ascites",
    "thyroid thyroidectomy parathyroid",
    "adrenal adrenalectomy",
    "brain cerebrum cerebral cerebellum cerebellar frontal temporal parietal occipital meninges dura spinal "
    "pituitary sella pineal",
    "mouth oral tongue lip gingiva palate buccal tonsil pharynx oropharynx nasopharynx hypopharynx larynx "
    "vocal glottis epiglottis nasal mandible maxilla parotid salivary submandibular",
    "eye orbit conjunctiva retina choroid",
    "node nodes lymph nodal axilla axillary sentinel ln",
    "marrow blood spleen",
    "bone femur tibia humerus rib vertebra spine sacrum soft muscle nerve synovium",
    "skin cutaneous scalp forehead temple cheek nose ear eyelid face chin neck back chest shoulder arm "
    "forearm hand finger abdomen flank groin buttock thigh leg shin calf knee ankle foot toe",
)
ORGANS = {word: words.partition(" ")[0] for words in _WORDS_OF_ORGANS for word in words.split()}
"""Each word's organ, or group of neighbouring organs."""
NODE = "node"

PROCEDURES = cues("""
    biops, excision, resection, ectom, otomy, curett, aspirat, dissection, amputation, enucleation, bx, fna,
    exenteration, shave, punch, cytology, washing, brushing, lavage, turbt, turp, leep, explant, _core,
    _smear, _fluid, _cone, _removal, pap test
""")
_WORD = re.compile("[a-z]+")


def names_organ(lowered: str) -> bool:
    return not ORGANS.keys().isdisjoint(_WORD.findall(lowered))
