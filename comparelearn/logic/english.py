"""Other English names for the same thing: its singular, its plural, and close synonyms."""

_IRREGULAR = {
    **{"people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse"},
    **{"geese": "goose", "feet": "foot", "teeth": "tooth", "cacti": "cactus", "oxen": "ox"},
    **{same: same for same in ("sheep", "deer", "fish")},
}
_ENDINGS = ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")
_SPELLED_WITH_ES = "s", "x", "z", "ch", "sh", "o"
_NOT_PLURALS = frozenset(
    "glasses shorts pants tights woods news goods greens blues ruins spectacles canvas".split()  # noqa: SIM905
)
"""Without its ending, each would be another word."""

_SAME = """
person, human; child, kid; airplane, aeroplane, plane; motorcycle, motorbike; bicycle, bike;
car, automobile; truck, lorry; sailing boat, sailboat; sofa, couch; television, tv; rabbit, bunny;
fridge, refrigerator; phone, telephone; cow, cattle; gull, seagull; drink, beverage; shop, store;
clothes, clothing, garment; trousers, pants; sweater, jumper, pullover; waistcoat, vest;
tights, stockings; shoe, footwear; glasses, spectacles, eyeglasses; jewellery, jewelry;
handbag, purse; wristwatch, watch; houseplant, potted plant, pot plant; pavement, sidewalk;
car park, parking lot; sea, ocean; forest, woods; rubbish, trash, garbage; biscuit, cookie;
pushchair, stroller, pram; carpet, rug; grey, gray; wooden, wood
"""
_SYNONYMS = {
    name: group
    for group in ([name.strip() for name in each.split(",")] for each in _SAME.split(";"))
    for name in group
}


def singulars(name: str) -> list[str]:
    """What a name may be the plural of. Only its last word changes."""
    start, space, last = name.rpartition(" ")
    if last in _IRREGULAR:
        return [start + space + _IRREGULAR[last]]
    if last in _NOT_PLURALS or last.endswith("ss") or len(last) <= 2:
        return []
    stems = [(name.removesuffix(old), old, new) for old, new in _ENDINGS if last.endswith(old)]
    return [s + new for s, old, new in stems if old != "es" or s.endswith(_SPELLED_WITH_ES)]


def singular(name: str) -> str:
    """The likeliest of `singulars`. Spelling alone cannot always tell."""
    found = singulars(name) or [name]
    return found[-1] if name.endswith(("ies", "sses", "xes", "ches", "shes", "buses")) else found[0]


def plural(name: str) -> str:
    start, space, last = name.rpartition(" ")
    if irregular := [many for many, one in _IRREGULAR.items() if one == last]:
        return start + space + irregular[0]
    if last.endswith("y") and last[-2:-1] not in "aeiou":
        return f"{name[:-1]}ies"
    return f"{name}es" if last.endswith(_SPELLED_WITH_ES[:-1]) else f"{name}s"


def other_names(name: str) -> list[str]:
    """The names that mean the same, the closest first. Some of the singulars are no words."""
    own = [name, *singulars(name)]
    same = [*own, *(other for each in own for other in _SYNONYMS.get(each, ()))]
    plurals = (many for many in map(plural, same) if many not in _NOT_PLURALS)
    return [*dict.fromkeys([*same, *plurals])][1:]
