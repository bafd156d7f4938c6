"""The names that columns go by, as `key` spells them, the likeliest first."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, spacing and punctuation: `Patient ID` and `patientId` are one."""
    return re.sub(r"[\W_]+", "", name.replace("#", "no")).casefold() or name.strip()


def _keys(names: str) -> tuple[str, ...]:
    return tuple(map(key, names.split()))


PATIENT = _keys(
    "patient_id patient_id_number patient_display_id bcr_patient_barcode patient_filename patient "
    "patient_number patient_no pat_id subject_id person_id mrn medical_record_number"
)
# `group` comes last because, beside a patient's id, it is more often a study arm.
CASE = (*_keys("case_id case case_number case_no"), *PATIENT, "group")
REGISTRY = _keys("registry_id _meta_registry registry")
TUMOUR = _keys("tumor_record_number tumour_record_number tumor_id tumour_id tumor_number tumour_number")
REPORT = _keys(
    "report_id record_id record_document_id document_id doc_id note_id path_report_number_1 "
    "path_report_number accession_number accession id"
)
DATE = _keys(
    "report_date path_date_spec_collect_1 path_date_spec_collect specimen_date collection_date "
    "date_collected date_of_report report_datetime document_date note_date chart_date date collected "
    "collected_date date_of_collection date_reported reported date_received received_date received"
)
ORDER = _keys("report_no report_number report_num report_order report_seq")
TITLE = _keys("report_type title report_title document_type note_type specimen_type")
SPLIT = ("split",)
TEXT = _keys("text report_text path_text path_report_text full_text note_text document_text raw_text")
# These hold the text only if nothing longer stands beside them.
PERHAPS_TEXT = _keys("report pathology_report review note notes document content body narrative diagnosis")

# A report's sections in reading order, each with the LOINC codes that HL7 sends it under.
SECTIONS = {
    key("text_path_clinical_history"): ("22636-5",),
    key("text_path_nature_of_specimens"): ("22633-2",),
    key("text_path_gross_pathology"): ("22634-0",),
    key("text_path_microscopic_desc"): ("22635-7",),
    key("text_path_formal_dx"): ("22637-3",),
    key("text_path_comments"): ("22638-1",),
    key("text_path_supp_reports_addenda"): ("22639-9", "35265-8"),
    key("text_path_full_text"): ("33746-9", "60568-3"),
    key("text_staging_params"): (),
}
FULL_TEXT = key("text_path_full_text")

LABELS = {
    "cancer_type": _keys("cancer_type"),
    "site": _keys("primary_site site topography"),
    "subsite": _keys("subsite"),
    "histology": _keys("histologic_type_icd_o_3 histology histologic_type histology_icd_o_3 morphology"),
    "behavior": _keys("behavior behaviour behavior_code_icd_o_3 behaviour_code_icd_o_3 behavior_code"),
    "laterality": _keys("laterality"),
    "grade": _keys("grade"),
}

KNOWN = frozenset().union(
    CASE, REGISTRY, TUMOUR, REPORT, DATE, ORDER, TITLE, SPLIT, TEXT, PERHAPS_TEXT, SECTIONS, *LABELS.values()
)

# What R, SQL, pandas and Excel write in a cell that has no value.
NO_VALUE = frozenset({"", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "\\N"}).union(
    {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
)
