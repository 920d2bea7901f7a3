"""The commands for concept packs and relations. Their docstrings are their help."""
