"""The model card of a pack."""

import re

from comparelearn.store.pack import Manifest
from comparelearn.utils.printable import printable

_CARD = """\
---
library_name: comparelearn
tags:
- comparelearn
- concept-pack
- image-classification
---

# A comparelearn concept pack

Visual concepts that were taught by comparison, on the embeddings of a frozen image encoder. Each
gives a probability for any image, and queries combine them with `and`, `or` and `not`.

```sh
comparelearn load {source}{option}
comparelearn index photos/
comparelearn concepts
```

## Concepts

The values of one attribute exclude each other. The view is what the encoder saw of each picture:
the whole frame, or the centre crop.

| Attribute | Concept | Examples | Learner | View |
|---|---|---|---|---|
{rows}

## Backbone

The concepts work only on these weights, so `load` refuses a workspace with another backbone.

| Name | Fingerprint | Precision | Layers |
|---|---|---|---|
| {name} | {fingerprint} | {precision} | {layers} |

## Limits

The pack holds the models' parameters, and no image, path or embedding of a single image. Its
accuracy has not been measured: try it on labelled images of your own with `comparelearn evaluate`.
An image that is unlike all the examples gets none of the values. As the examples are not here, the
concepts cannot be taught further.
"""


def model_card(manifest: Manifest, source: str) -> str:
    rows = [
        f"| {_text(a.name)} | {_text(word)} | {a.examples[n] if a.examples else 'unknown'} "
        f"| {_text(a.learner)} | {a.view} |"
        for a in manifest.attributes
        for n, word in enumerate(a.words)
    ]
    backbone = manifest.backbone
    return _CARD.format(
        source=source,
        option="" if backbone.name else " --backbone BACKBONE_FOLDER",
        rows="\n".join(rows),
        name=_text(backbone.name or "A folder of the author's"),
        fingerprint=_text(backbone.fingerprint or "unknown"),
        precision=_text(backbone.precision),
        layers=_text(", ".join(manifest.layers)),
    )


def _text(name: str) -> str:
    """Escape a name, so that it is not read as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&!$~:@]", r"\\\g<0>", printable(name))
