"""Input: image files, folders, label tables, and the comparison batches drawn from them."""
