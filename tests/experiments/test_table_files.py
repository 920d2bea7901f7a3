import csv
import io

from comparelearn.experiments.report import Figure, Section, Table
from comparelearn.experiments.table_files import table_files, to_csv, to_latex

TABLE = Table(
    "LPR on test, k = 8",
    ["method", "@50%", "MAE°"],
    [
        ["=cmd|x, y", Figure(-0.12345, 0.01), Figure(1234, digits=0)],
        ["[a_b] & \\end{c}~^\n#$", None, Figure(2, digits=0)],
    ],
)


def test_in_csv_numbers_stay_exact_and_text_is_never_a_formula():
    assert list(csv.reader(io.StringIO(to_csv(TABLE).removeprefix("\ufeff")))) == [
        ["method", "'@50%", "'@50% (sd)", "MAE°"],
        ["'=cmd|x, y", "-0.12345", "0.01", "1234"],
        [TABLE.rows[1][0], "", "", "2"],
    ]


def test_latex_is_escaped():
    assert to_latex(TABLE).splitlines() == [
        "% LPR on test, k = 8",
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"method & @50\% & MAE\textdegree{} \\",
        r"\midrule",
        r"=cmd\textbar{}x, y & $-0.123 \pm 0.010$ & $1{,}234$ \\",
        r"{[}a\_b{]} \& \textbackslash{}end\{c\}\textasciitilde{}\textasciicircum{} \#\$"
        r" & -- & $2$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_caption_gives_a_file_name_of_its_own_inside_the_folder():
    odd = [Table(f"MAR on {split}", ["method"], []) for split in ("../a", "..\\a", "é" * 300)]
    names = list(table_files([Section("", "", [TABLE], folded=odd)]))
    assert names[:2] == ["lpr-on-test-k-8.csv", "lpr-on-test-k-8.tex"]
    assert len(names) == 8
    assert all(name.isascii() and not {*name} & {*"/\\"} and len(name) < 100 for name in names)
