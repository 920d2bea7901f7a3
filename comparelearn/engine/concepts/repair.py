"""Make a damaged concept file again from the examples, and damaged scores from their model."""

from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.recording import some_of
from comparelearn.engine.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.store import Snapshot
from comparelearn.utils.arguments import argument, method


def remake_concept_file(context: Context, snapshot: Snapshot, name: str) -> str | None:
    """Replace a file of scores or a model, and say how. None if another command has done so."""
    attributes = snapshot.concepts.attributes().values()
    if scored := next((each for each in attributes if each.scores.matrix.path.name == name), None):
        snapshot.concepts.put_attribute(scored, scored.model_file)
        Scorer().score(snapshot, [scored.name])
        return f"The probabilities of {scored.name} were computed again from its model."
    users = [each for each in attributes if each.model_file == name]
    listed = some_of(each.name for each in users)
    if any(not snapshot.examples.exist_for(each.name) for each in users):
        raise ComparelearnError(
            f"It is the model of {listed}, which came from a pack. Run `{method('load_pack')}` "
            f"on that pack again with {argument('replace', True)}, or forget it."
        )
    if users:
        from comparelearn.engine.concepts.fit import refit  # Slow to import.

        refit(context, snapshot, users, afresh=True)
        return f"The model of {listed} was fitted again from the examples."
    if name in snapshot.concepts.model_files():
        snapshot.history.expire_with_models([name])
        return "It held a pack that is no longer loaded, which undo now cannot bring back."
    return None
