"""Every benchmark runs on tiny data and prints figures, so that none can rot unnoticed."""

import importlib
import re
import shlex
import sys
from pathlib import Path

import pytest

import benchmarks

CHECKOUT = Path(benchmarks.__file__).parent.parent
COMMON = "{data} --backbone {backbone}"
IN_ONE_PROCESS = {
    "active_learning": (f"{COMMON} --out out --concepts 1", "after .* marks, mAP"),
    "audit": (f"{COMMON} --sets trashnet --seeds 1", "cleanlab, all layers"),
    "baselines": (COMMON, "whole table: AND NOT +mAP"),
    "checks": (f"{COMMON} --sets trashnet --seeds 1", "as it is, all .* holds count"),
    "checksums": ("--images 100", "ratio"),
    "cluster_driver": ("--images 250 --backbone {backbone}", "images/s"),
    "libraries": ("--files 200 --runs 1", "rescan"),
    "locating": (f"{COMMON} --mosaics 10", "the box's centre"),
    "precision": (COMMON, "taught in int8, asked in fp32"),
    "relations": ("--images 100", "300 concepts"),
    "scorecard.__main__": (f"{COMMON} --sets grocery --draws 1 --jobs 1", "wrong labels +mAP"),
    "voc_pairs": ("{data} out", r"[1-9]\d* objects"),
}
LONGER = {
    "app_load": (f"{COMMON} --images 300 --rounds 1", "beside 20 searchers"),
    "calibrator": (f"{COMMON} --lessons 3 --steps 3 --check", "Without the set: .* F1"),
    "indexing": (f"{COMMON} --images 4 --large 1", "onnxruntime, fp32 .* times ours"),
    "matrix_rate": ("", "of that rate"),
    "phrases": ("--backbone {backbone} --beside {backbone} --repeats 1", "times as long"),
    "scale": (f"{COMMON} --sizes 200", "index, nothing changed"),
    "searching": (f"{COMMON} --images 200 --repeats 1", "Recall on photographs"),
    "shared_networks": (
        "{data}/trashnet --backbone {backbone} --out out --orders 1 --networks orthogonal",
        "orthogonal .* gap",
    ),
    "text_curves": (COMMON, "with_regions"),
    "teaching": (f"{COMMON} --images 200 --concepts 3 --values 8", "one more unlike"),
}
"""They time whole processes, or train networks."""


def test_every_benchmark_is_listed():
    sources = Path(benchmarks.__file__).parent.rglob("*.py")
    programs = [each for each in sources if "\ndef main(" in each.read_text()]
    names = {".".join(each.relative_to(CHECKOUT).with_suffix("").parts[1:]) for each in programs}
    assert names == {*IN_ONE_PROCESS, *LONGER}


@pytest.mark.parametrize(
    "name", [*IN_ONE_PROCESS, *(pytest.param(each, marks=pytest.mark.slow) for each in LONGER)]
)
def test_it_prints_its_figures(name, tiny_data, tiny_backbone, monkeypatch, capsys):
    arguments, expected = (IN_ONE_PROCESS | LONGER)[name]
    places = {"data": tiny_data, "backbone": tiny_backbone}
    monkeypatch.setattr(sys, "argv", [name, *(a.format(**places) for a in shlex.split(arguments))])
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))  # For the peers, which are processes.
    assert not importlib.import_module(f"benchmarks.{name}").main()
    printed = capsys.readouterr().out
    assert re.search(expected, printed), printed
    assert not re.search(r"\bnan\b", printed), printed
