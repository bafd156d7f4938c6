"""How often the default model warns that a text is unlike its training reports."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import parser_with_data, print_table, tcga
from casescope import Case, Report, load_model, read_cohort
from casescope_resources import SAMPLE_CASES

# Model-written.
RECIPES = (
    "Whisk three eggs with the sugar until pale. Fold in the flour, pour into a lined tin and bake for "
    "25 minutes.",
    "Cut the liver into thin slices and season well. Fry the onions in butter until soft and brown, then "
    "add the meat.",
    "Trim the chicken breast, remove the skin and cut it into 2 cm pieces. Brown on all sides and simmer "
    "in the stock.",
    "Soak the beans overnight. Drain, cover with fresh water and boil with a bay leaf for an hour, then "
    "salt to taste.",
    "Knead the dough for ten minutes and leave it to rise in a warm place. Shape two loaves and slash "
    "the tops.",
)


def paragraphs(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [" ".join(lines[start : start + 5]) for start in range(0, 500, 5)]


def alone(texts: Sequence[str]) -> list[Case]:
    return [Case(str(number), (Report("text", text),)) for number, text in enumerate(texts)]


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
    whole, news = tcga(data, "reports", "test"), data / "metrics/wmt22"

    def deepphe(kind: str) -> list[Case]:
        files = sorted((data / "formats/deepphe").glob(f"*/*_{kind}.txt"))
        return alone([path.read_text(encoding="utf-8", errors="replace") for path in files])

    groups = {
        "TCGA test, whole reports": whole,
        "TCGA test, parts of constructed cases": tcga(data, "cases", "test"),
        "DeepPhe's fictional pathology reports": deepphe("SP"),
        "Our sample reports (model-written)": list(read_cohort(SAMPLE_CASES)),
        "DeepPhe's radiology reports": deepphe("RAD"),
        "DeepPhe's clinic notes": deepphe("NOTE"),
        "Recipes (model-written)": alone(RECIPES),
        "General English (WMT22)": alone(paragraphs(news / "generaltest2022.de-en.ref.A.en")),
        "Chinese (WMT22)": alone(paragraphs(news / "generaltest2022.en-zh.ref.A.zh")),
        "The first three words of a test report": alone(
            [" ".join(case.reports[0].text.split()[:3]) for case in whole]
        ),
    }
    predictor, rows = load_model(), []
    for name, cases in groups.items():
        warnings = [
            warning for prediction in predictor.predict_all(cases) for warning in prediction.text_warnings
        ]
        warned = sum(bool(warning) and not warning.startswith("The model read only") for warning in warnings)
        rows.append([name, f"{warned:,} of {len(warnings):,}", f"{warned / len(warnings):.1%}"])
    print_table(["Texts", "Warned", "Share"], rows)


if __name__ == "__main__":
    main()
