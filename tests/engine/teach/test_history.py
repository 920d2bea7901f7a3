"""Every change says what it removed, and can be undone."""

import shutil

import pytest

from comparelearn import CannotUndoError, ComparelearnError, Workspace
from tests.drawings import draw
from tests.engine.teach.test_teaching import examples, found, ranking


def state(workspace):
    words = [each.name for each in workspace.concepts()]
    return workspace.concepts(), workspace.examples(), [ranking(workspace, w) for w in words]


@pytest.fixture
def pack(taught, photos):
    other = Workspace(shutil.copytree(taught.folder, "other"))
    other.teach("blue", like=photos / "blue")
    return other.save_pack("pack", "color").pack


MISTAKES = {
    "forget color": "removed 36 labels (12 of blue, 12 of green, 12 of red)",
    "forget red bar": "removed 30 labels (18 of bar, 12 of red)",
    "forget red --example photos/red/bar-0.png": "removed 1 label of red",
    "teach rde --attribute color --like photos/red": "20 labels, and removed 12 labels of red",
    "teach red --like photos/green": "removed 12 labels of green",
    "teach --labels photos/test.csv --replace": "added 48 labels, and removed 72 labels",
    "load pack --replace": "removed 36 labels",
    "rename green red": "Merged green into red: moved 12 labels",
    "rename color hue": "Renamed color to hue: moved 36 labels",
}


@pytest.mark.usefixtures("pack")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_counted_and_undone_after_a_restart(command, taught, mistake):
    before = state(taught)
    said = command(*mistake.split()).err
    assert MISTAKES[mistake] in said
    assert "`comparelearn undo` takes that back" in said
    assert MISTAKES[mistake] in command("history", "--last", 1).out
    assert state(taught) != before
    assert command("undo").out.startswith("Undid change 2 (")
    assert state(Workspace(taught.folder)) == before


def test_undo_goes_further_back_each_time_and_its_own_undo_redoes(command, taught):
    before = state(taught)
    taught.forget("red")
    taught.undo()
    taught.undo()
    assert taught.concepts() == []
    assert "nothing to undo" in command.refusal("undo")
    assert "undone already, by change 4" in command.refusal("undo", 1)
    assert "no change 9" in command.refusal("undo", 9)
    command("undo", 4)
    assert state(taught) == before
    listed = [(each["undoes"], each["undone_by"]) for each in command.json("history")]
    assert listed == [(None, 4), (None, 3), (2, None), (1, 5), (4, None)]
    assert taught.undo().undoes == 5


def test_a_named_change_is_undone_and_later_teaching_stays(taught, photos):
    forgotten = taught.forget("red")
    taught.teach("green", like=photos / "green")
    taught.undo(forgotten)
    assert examples(taught)["red"] == (12, 32)


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (lambda ws, path: ws.teach("blue", like=path), "got another label"),
        (lambda ws, path: ws.rename("red", "rouge"), "'red' was forgotten or renamed"),
        (lambda ws, path: ws.forget("color"), "'color' was forgotten or renamed"),
        (lambda ws, path: ws.load_pack("pack", replace=True), "now comes from a pack"),
    ],
)
@pytest.mark.usefixtures("pack")
def test_undo_never_overrules_a_later_change(taught, photos, later, reason):
    original, path = state(taught), photos / "red/bar-0.png"
    change = taught.forget("red", example=path).change
    later(taught, path)
    before = state(taught)
    with pytest.raises(CannotUndoError, match=reason):
        taught.undo(change.number)
    assert state(taught) == before
    taught.undo()
    taught.undo(change)
    assert state(taught) == original


def test_a_call_that_changed_nothing_is_not_recorded_and_undoes_nothing(taught, photos):
    report = taught.teach(labels=photos / "train.csv")
    assert (report.change, report.notes, len(taught.history())) == (None, [], 1)
    for nothing in (report, report.change):
        with pytest.raises(CannotUndoError, match="changed nothing"):
            taught.undo(nothing)
    with pytest.raises(ComparelearnError, match="must be a change's number"):
        taught.undo("red")


def test_undo_restores_the_learner(taught):
    taught.teach("red", learner="linear")
    before = state(taught)
    taught.forget("color")
    taught.undo()
    assert state(taught) == before
    taught.undo()
    assert {each.learner for each in taught.concepts()} == {"discriminant"}


def test_a_forgotten_pack_comes_back_without_its_folder(taught, pack):
    taught.load_pack(pack, replace=True)
    shutil.rmtree(pack)
    before = state(taught)
    taught.forget("color")
    taught.undo()
    assert state(taught) == before


@pytest.mark.parametrize("job", ["reclaim", "reindex"])
def test_freeing_an_examples_features_says_that_it_ends_the_undo(command, taught, caplog, job):
    draw("red", "bar", 50).save("private.png")
    taught.teach("mine", like="private.png")
    kept = taught.forget("shape")
    taught.forget("mine")
    assert "2 changes in the history can no longer be undone" in command(job).err + caplog.text
    assert [each.expired for each in taught.history()] == [False, True, False, True]
    with pytest.raises(CannotUndoError, match=r"Change 4 \(Forgot mine.* can no longer"):
        taught.undo()
    assert taught.undo(kept).added == 36
    assert taught.reclaim().expired_changes == 0


def test_undo_and_history_create_no_workspace(command, workspace):
    assert command.json("history") == []
    assert "nothing to undo" in command.refusal("undo")
    assert not workspace.folder.exists()


def test_forgetting_a_value_leaves_what_teaching_without_it_gives(workspace, photos):
    workspace.index(photos)
    workspace.teach("dog", attribute="kind", like=photos.glob("red/bar-*"))
    workspace.teach("cat", attribute="kind", like=photos / "blue")
    before = state(workspace)
    workspace.teach("dogs", attribute="kind", like=photos.glob("red/post-[0-5].png"))
    workspace.forget("dogs")
    assert state(workspace) == before


def test_without_an_index_forgetting_one_of_two_values_names_the_ways_out(workspace, photos):
    workspace.teach(labels=photos / "train.csv")
    with pytest.raises(ComparelearnError, match="keep_as_unlikes=True"):
        workspace.forget("bar")
    assert "as unlikes" in workspace.forget("bar", keep_as_unlikes=True).change.summary
    assert examples(workspace)["post"] == (18, 18)


def test_a_corrected_file_corrects_the_workspace(taught, photos):
    rows = (photos / "train.csv").read_text().splitlines()
    (photos / "train.csv").write_text("\n".join(row for row in rows if "blue" not in row))
    (note,) = taught.teach(labels=photos / "train.csv", attributes="color").notes
    assert note.startswith("Kept 12 earlier labels that these rows do not have. replace=True")
    taught.teach(labels=photos / "train.csv", attributes="color", replace=True)
    assert examples(taught) == {
        "green": (12, 12),
        "red": (12, 12),
        "bar": (18, 18),
        "post": (18, 18),
    }


def test_a_corrected_yes_no_column_is_one_concept_again(taught, photos):
    def write(first):
        answers = {f"{c}/bar-{n}.png": c == "red" for c in ("red", "blue") for n in range(10)}
        rows = [f"{name},{'yes' if holds else 'no'}" for name, holds in answers.items()]
        (photos / "warm.csv").write_text("\n".join(["file,warm", f"red/post-0.png,{first}", *rows]))
        return photos / "warm.csv"

    taught.teach("yes", attribute="warm", like=photos / "red")
    taught.teach("no", attribute="warm", like=photos / "blue")
    taught.teach("?", attribute="warm", like=photos / "red/post-0.png")
    taught.teach(labels=write("yes"), replace=True)
    assert [(c.name, c.examples) for c in taught.concepts() if c.attribute == "warm"] == [
        ("warm", 11)
    ]
    assert found(taught, "warm") >= set(photos.glob("red/bar-*"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ws: ws.teach(labels="photos/train.csv", attributes=[]), "names no column"),
        (lambda ws: ws.teach(labels="photos/train.csv", attributes=" , "), "names no column"),
        (lambda ws: ws.evaluate("photos/test.csv", attributes=iter(())), "names no column"),
        (lambda ws: ws.teach("red", like="photos/red", replace=True), "either"),
        (lambda ws: ws.teach(["red"], like="photos/red"), "a string, not list"),
        (lambda ws: ws.forget([]), "at least one concept"),
        (lambda ws: ws.forget(None), "a string, not NoneType"),
        (lambda ws: ws.forget(["red", "rde"]), "'rde' is not a taught concept"),
        (lambda ws: ws.examples([]), "list of names is empty"),
        (lambda ws: ws.history(last=0), "`last` must be 1 or more"),
        (lambda ws: ws.export("labels.csv"), "must end in .npz"),
    ],
)
def test_a_wrong_argument_is_named_and_changes_nothing(taught, call, message):
    with pytest.raises(ComparelearnError, match=message):
        call(taught)
    assert len(taught.history()) == 1
