"""Teach a network one word at a time, measure it, save it, and classify photographs with it.

python examples/pipeline.py DATA photo.jpg
"""

import argparse

import numpy as np

from comparelearn.api import ConceptModel, Embedder, comparison_batches, load_examples, make_lessons

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", help="labelled images, with the splits train and test")
parser.add_argument("photos", nargs="*", help="new images to classify")
parser.add_argument("--backbone", help="by default, CLIP ViT-B/32")
parser.add_argument("--out", default="model.safetensors")
arguments = parser.parse_args()

embedder = Embedder(arguments.backbone)
train = load_examples(arguments.data, "train", embedder=embedder)
test = load_examples(arguments.data, "test", embedder=embedder)

word = train.labels.vocabulary.concepts[0]
true, false = comparison_batches(word, train).draw(4, np.random.default_rng(0))
print(f"A batch for '{word}' compares the rows {true} with the rows {false}.")

model = ConceptModel("orthogonal", strategy="der++", settings={"memory": {"buffer": 1000}})
for lesson in make_lessons(train, "word-by-word", seed=0):
    model.learn(lesson)
    print("Taught:", *lesson.formulas)
measured = model.evaluate(test)
print(f"MAR {measured['mar']['all']:.3f}, LPR {measured['lpr']['total']:.3f}")
model.save(arguments.out)

loaded = ConceptModel.load(arguments.out)
for photo in arguments.photos:
    print(photo, *loaded.predict(photo))
