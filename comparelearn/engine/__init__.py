"""What `Workspace` does: index, teach, search, packs and relations."""
