"""Embed a workspace's images anew, and teach its concepts again from the same examples.

The new features are collected in a draft, a store of its own. The workspace answers as before, and
takes other writes, until one commit replaces its features with the draft's.
"""
