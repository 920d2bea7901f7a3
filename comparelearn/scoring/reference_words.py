"""The words that a phrase or a concept's name is scored against."""

NOUNS = """
sky cloud sun grass tree bush forest field mountain hill rock sand beach sea river lake snow
road street pavement path bridge building house tower church wall fence roof window door floor
ceiling stairs room kitchen bathroom office shop garden park city village crowd face hand hair
clothes shirt dress shoe hat bag glasses jewellery animal insect fish reptile flower leaf wood
fruit vegetable bread meat cake drink meal furniture bed desk shelf cabinet lamp curtain carpet
pillow blanket mirror picture book paper box basket plate bowl cup tool machine vehicle wheel
engine pole sign flag rope cable pipe toy ball instrument computer phone camera clock text logo
map chart drawing painting cartoon screenshot document pattern texture fabric metal plastic
glass stone brick concrete dirt water fire smoke light shadow night object
""".split()  # noqa: SIM905
"""Everyday things and settings. Their mean stands for what any caption has in common."""

NONSENSE = """
qnhibbae qxnpzsq oyhvra woats ecwaochm kaada nqgqtjl uzjryqvr kwdpsvn ikmsx ynj ogispni kixgfsq
cjv uiguw bri dwlxus tbok fycqpxhx xftybjq nqt klmyfmbl qjzpyalv kmknfuc httsy ecdszyrz adwczvyj
nzj jvfmigxu yzg orldy bvtepna
""".split()  # noqa: SIM905
"""Random letters. Their mean stands for text that CLIP cannot read."""
