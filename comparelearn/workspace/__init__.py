"""`Workspace`, the public API, with a module for each subject.

Its methods check their arguments, and delegate the work. Most import their implementation only when
called, so that a search starts quickly.
"""
