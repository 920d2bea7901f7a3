"""teach, forget, rename, load, undo and reclaim in random order, against a plain model."""

import contextlib
import functools
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from comparelearn import CannotUndoError, ComparelearnError, Workspace, backbones

CONCEPTS = [
    ("color", "red"),
    ("color", "blue"),
    ("color", "pink"),
    ("warm", "warm"),
    ("odd", "odd"),
]
PACKED = [("color", "blue"), ("color", "green"), ("color", "red")]
IMAGES = [f"{colour}/bar-{n}.png" for colour in ("red", "blue", "green") for n in range(3)]
NOT_INDEXED = {image for image in IMAGES if image.startswith("green")}

concepts = st.sampled_from(CONCEPTS)


@dataclass(frozen=True)
class State:
    """`labels` maps ((attribute, word), image) to whether it holds. `pack` numbers the loads."""

    labels: dict
    pack: int | None = None

    def concepts(self):
        return {concept for concept, _ in self.labels} | set(PACKED if self.pack else ())

    def is_valid(self):
        liked = {concept for (concept, _), holds in self.labels.items() if holds}
        in_pack = self.pack and any(attribute == "color" for attribute, _ in liked)
        return liked == {concept for concept, _ in self.labels} and not in_pack

    def without(self, is_dropped):
        kept = {key: holds for key, holds in self.labels.items() if not is_dropped(*key, holds)}
        return State(kept, self.pack)

    def labelled(self, concept, image, holds):
        rest = self.without(lambda c, i, h: holds and h and (c[0], i) == (concept[0], image))
        return State(rest.labels | {(concept, image): holds}, self.pack)


@dataclass
class Step:
    before: State
    after: State
    expired: bool = False


class Teacher(RuleBasedStateMachine):
    def __init__(self, indexed, photos, pack):
        super().__init__()
        self.indexed, self.photos, self.pack = indexed, photos, pack
        self.folder = self.copy()
        self.state, self.steps, self.loads, self.compared = State({}), [], 0, None

    def copy(self):
        return shutil.copytree(self.indexed, Path(tempfile.mkdtemp(dir=".")), dirs_exist_ok=True)

    @property
    def workspace(self):
        """A new object each time, as after a restart."""
        return Workspace(self.folder)

    def taught(self, data):
        return data.draw(st.sampled_from(sorted(self.state.concepts())))

    def expect(self, after, call, is_allowed=True):
        if not (is_allowed and after.is_valid()):
            with pytest.raises(ComparelearnError):
                call()
            return
        change = call().change
        assert (change is None) == (after == self.state)
        if change:
            assert change.removed == len(self.state.labels.items() - after.labels.items())
            self.steps.append(Step(self.state, after))
        self.state = after

    def is_packed(self, concept):
        return self.state.pack and concept[0] == "color"

    @initialize()
    def begin(self):
        self.teach(("color", "red"), dict.fromkeys(IMAGES[:2], True))
        self.teach(("warm", "warm"), {IMAGES[0]: True, IMAGES[3]: False, IMAGES[6]: True})

    @rule(
        concept=concepts, given=st.dictionaries(st.sampled_from(IMAGES), st.booleans(), min_size=1)
    )
    def teach(self, concept, given):
        after = self.state
        for image, holds in given.items():
            after = after.labelled(concept, image, holds)
        like, unlike = ([self.photos / i for i in given if given[i] == h] for h in (True, False))
        self.expect(
            after,
            lambda: self.workspace.teach(
                concept[1], attribute=concept[0], like=like, unlike=unlike
            ),
        )

    @precondition(lambda self: self.state.concepts())
    @rule(data=st.data(), whole=st.booleans())
    def forget(self, data, whole):
        concept = self.taught(data)
        after = self.state.without(lambda c, *_: c[0] == concept[0] if whole else c == concept)
        after = State(after.labels, None if self.is_packed(concept) else after.pack)
        name = concept[0] if whole else ":".join(concept)
        self.expect(
            after, lambda: self.workspace.forget(name), whole or not self.is_packed(concept)
        )

    @precondition(lambda self: self.state.labels)
    @rule(data=st.data())
    def forget_example(self, data):
        concept, image = data.draw(st.sampled_from(sorted(self.state.labels)))
        after = self.state.without(lambda c, i, _: (c, i) == (concept, image))
        self.expect(after, lambda: self.workspace.forget(concept[1], example=self.photos / image))

    @precondition(lambda self: self.state.concepts())
    @rule(data=st.data(), new=concepts)
    def rename(self, data, new):
        old = self.taught(data)
        after = self.state.without(lambda concept, *_: concept == old)
        for (concept, image), holds in self.state.labels.items():
            if concept == old and not after.labels.get((new, image)):
                after = after.labelled(new, image, holds)
        is_allowed = old != new and not self.is_packed(old)
        self.expect(after, lambda: self.workspace.rename(*map(":".join, (old, new))), is_allowed)

    @rule(replace=st.booleans())
    def load(self, replace):
        self.loads += 1
        after = State(self.state.without(lambda c, *_: c[0] == "color").labels, self.loads)
        is_free = all(attribute != "color" for attribute, _ in self.state.concepts())
        self.expect(
            after, lambda: self.workspace.load_pack(self.pack, replace=replace), replace or is_free
        )

    @rule(times=st.integers(1, 2))
    def undo(self, times):
        for _ in range(times):
            can_undo = self.steps and not self.steps[-1].expired
            with contextlib.nullcontext() if can_undo else pytest.raises(CannotUndoError):
                self.workspace.undo()
                self.state = self.steps.pop().before

    @rule()
    def reclaim(self):
        expired = (
            sum(step.expired for step in self.steps) + self.workspace.reclaim().expired_changes
        )
        freed = NOT_INDEXED - {image for _, image in self.state.labels}
        for step in self.steps:
            changed = step.before.labels.items() ^ step.after.labels.items()
            packs = {step.before.pack} ^ {step.after.pack}
            step.expired |= any(image in freed for (_, image), _ in changed)
            step.expired |= bool(packs - {None, self.state.pack})
        assert sum(step.expired for step in self.steps) == expired

    @invariant()
    def has_the_models_examples(self):
        workspace = self.workspace
        taught = {each.name: (each.attribute, each.name) for each in workspace.concepts()}
        assert set(taught.values()) == self.state.concepts()
        assert self.state.labels == {
            (taught[each.concept], each.path.relative_to(self.photos).as_posix()): each.holds
            for each in workspace.examples()
        }

    @invariant()
    def answers_as_one_taught_afresh(self):
        if not self.state.concepts():
            return
        if self.compared is None or self.compared[0] != self.state:
            self.compared = self.state, self.answers(self.taught_afresh())
        # The last digit of a float32 depends on the image's row, which `reclaim` changes.
        assert self.answers(self.workspace) == pytest.approx(self.compared[1], abs=1e-6)

    def taught_afresh(self):
        fresh, labels = Workspace(self.copy()), self.state.labels
        if self.state.pack:
            fresh.load_pack(self.pack)
        for concept in sorted({concept for concept, _ in labels}):
            like, unlike = (
                [self.photos / image for image in IMAGES if labels.get((concept, image)) == holds]
                for holds in (True, False)
            )
            fresh.teach(concept[1], attribute=concept[0], like=like, unlike=unlike)
        return fresh

    def answers(self, workspace):
        described = workspace.describe(self.photos / "red")
        return {(each.path, word): p for each in described for word, p in each.concepts.items()}


@pytest.mark.parametrize(("runs", "steps"), [(2, 10), pytest.param(10, 30, marks=pytest.mark.slow)])
def test_the_examples_match_a_plain_model_in_any_order(workspace, photos, monkeypatch, runs, steps):
    for loader in ("load", "load_text_encoder"):  # Each step opens the workspace anew.
        monkeypatch.setattr(backbones, loader, functools.cache(getattr(backbones, loader)))
    workspace.index(photos)
    workspace.drop(photos / "green")
    author = Workspace(shutil.copytree(workspace.folder, "author"))
    author.teach(labels=photos / "train.csv", attributes="color")
    pack = author.save_pack("pack").pack
    run_state_machine_as_test(
        lambda: Teacher(workspace.folder, photos, pack),
        settings=settings(
            max_examples=runs,
            stateful_step_count=steps,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        ),
    )
