"""The names that columns go by: patterns for what `key` makes of them, the likeliest first."""

import re
from functools import lru_cache

from casescope.cases import Status


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, spacing and punctuation: `Patient ID` and `patientId` are one."""
    return re.sub(r"[\W_]+", "", name.replace("#", "no")).casefold() or name.strip()


class Names:
    def __init__(self, patterns: str) -> None:
        """Separated by spaces. ID stands for the usual words for "number", and DT for those for "date"."""
        self.patterns = patterns
        patterns = patterns.replace("ID", "(id|no|nr|nbr|num|number|key|identifier)")
        patterns = patterns.replace("DT", "((date|dt)(time|tm)?|time|instant|dts)").replace("(", "(?:")
        self._choices = re.compile("|".join(f"({each})" for each in patterns.split()))

    def rank(self, name: str) -> int:
        """From 1 for the likeliest; 0 if `name` is none of these."""
        return (found.lastindex or 0) if (found := self._choices.fullmatch(key(name))) else 0

    def __contains__(self, name: str) -> bool:
        return self.rank(name) > 0


PATIENT = Names(
    "patientid patientidnumber patientdisplayid bcrpatientbarcode patientfilename patient patientnumber "
    "patientno patid subjectid personid mrn medicalrecordnumber (patient|pat|pt|subject|person)(durable)?ID "
    "(patient|pat|pt|primary|enterprise)?(mrn|medrec|medicalrecord)(ID)? (participant|hospital|nhs)ID empi"
)
# `group` comes late because, beside a patient's id, it is more often a study arm.
CASE = Names(f"caseid case casenumber caseno {PATIENT.patterns} group caseID")
FULL_NAME = Names("(patient|pat|pt)(full)?name fullname")
FAMILY_NAME = Names("(patient|pat|pt)?((last|family|sur)name|namelast)")
GIVEN_NAME = Names("(patient|pat|pt)?((first|given|fore)name|namefirst)")
BIRTH_DATE = Names("(patient|pat|pt)?(dob|dateofbirth|birthDT|birthday|born)")
SEX = Names("(patient|pat|pt)?(sex|gender)(assignedatbirth)?")
REGISTRY = Names("registryid metaregistry registry")
TUMOUR = Names("tumou?rrecordnumber tumou?rid tumou?rnumber")
REPORT = Names(
    "reportid recordid recorddocumentid documentid docid noteid pathreportnumber1? accessionnumber accession "
    "id (accession|accn?)(ID)? (order(proc)?|event|note(csn)?|document|specimen|path)ID"
)
DATE = Names(
    "reportdate pathdatespeccollect1? specimendate collectiondate datecollected dateofreport reportdatetime "
    "documentdate notedatetime notedate chartdate date collected collecteddate dateofcollection "
    "datereported reported datereceived receiveddate received "
    "(case|spec(ime?n)?|sample)?(coll(ect(ion|ed)?)?|taken)DT "
    "(path(ology)?|report|rpt|note|chart|spec(imen)?|procedure|biopsy|surgery|service)DT "
    "dateof(specimen(collection)?|service|procedure|biopsy|surgery) "
    "(result|received?|recv|signout|verified|eventend|contact)DT (order(ing)?|start)DT"
)
ORDER = Names("reportno reportnumber reportnum reportorder reportseq")
LINE = Names("(note|text|report|comment)?line(ID|seq)? (blob|text)seq(ID)?")
TITLE = Names("reporttype title reporttitle documenttype notetype specimentype notetitle eventtitletext")
STATUS = Names("(result|report|order|case|note|lab|document)?status(disp(lay)?|name|cname|cddisp|code|cd)?")
# Only these columns are sure to hold HL7's letters. Elsewhere, D may be "dead".
CODED_STATUS = Names("(result|report)status(code|cd)?")
STATUS_CODES = {"F": "final", "P": "preliminary", "C": "corrected"} | dict.fromkeys("XDW", "retracted")
STATUSES: dict[Status, Names] = {
    "retracted": Names("(entered|result|report|order)?(cancel|inerror|delet|retract|withdrawn|void|wrong).*"),
    "preliminary": Names(".*(prelim|partial|pending|inpro[cg]|draft|(un|not)(auth|sign|ver|fin)|incomp).*"),
    "corrected": Names(".*(corrected|amended|revised|edited|modified).*"),
    "final": Names(".*(final|verified|signed|complete|addend).*"),
}
SPLIT = Names("split")
TEXT = Names(
    "text reporttext pathtext pathreporttext fulltext notetext documenttext rawtext "
    "(pathology(report)?|rpt|result|note|report)te?xt observationblob blobcontents"
)
# These hold the text only if nothing longer stands beside them.
PERHAPS_TEXT = Names(
    "report pathologyreport review notes? document content body narrative resultscmt tvalchar diagnosis"
)
NAACCR_SECTIONS = Names(
    "textpathclinicalhistory textpathnatureofspecimens textpathgrosspathology textpathmicroscopicdesc "
    "textpathformaldx textpathcomments textpathsuppreportsaddenda textpathfulltext textstagingparams"
)
FULL_TEXT = "textpathfulltext"
SECTIONS = Names(
    "clinical(history|hx|info(rmation)?) specimens?(description|received)? "
    "(gross|macro(scopic|scopy)?)(desc(ription)?|exam(ination)?|text|pathology)? "
    "micro(scopic|scopy)?(desc(ription)?|exam(ination)?|text)? "
    "(final|path(ologic(al)?|ology)?)?(diagnosis|dx|impression|conclusion)(text)? "
    "(diagnosis)?comments? addend(um|a)(text)? synoptic(report|text)?"
)
REDCAP_INSTANCE, REDCAP_EVENT = Names("(redcap)?repeatinstance"), Names("redcapeventname")

LABELS = {
    "cancer_type": Names("cancertype"),
    "site": Names("primarysite site topography"),
    "subsite": Names("subsite"),
    "histology": Names("histologictypeicdo3 histology histologictype histologyicdo3 morphology"),
    "behavior": Names("behaviou?r behaviou?rcodeicdo3 behaviorcode"),
    "laterality": Names("laterality"),
    "grade": Names("grade"),
}

_PARTS = (CASE, REGISTRY, TUMOUR, REPORT, DATE, ORDER, TITLE, SPLIT, TEXT, PERHAPS_TEXT, NAACCR_SECTIONS)
KNOWN = Names(" ".join(names.patterns for names in (*_PARTS, *LABELS.values())))
SURELY_TEXT = Names(f"{TEXT.patterns} {NAACCR_SECTIONS.patterns}")

# What stands in for an id that is not known. Patients who share it are not one patient.
NO_ID = re.compile(r"[\W_]*|0[0-]{2,}|9[9-]{7,}|unk|unknown|none|null|n/a|missing", re.IGNORECASE)
