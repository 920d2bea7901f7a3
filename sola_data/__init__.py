"""The SOLA-style world: its vocabulary, a renderer, and a small bundle of rendered images.

Nothing is imported here, since only `sola_data.render` needs the `render` extra.
"""
