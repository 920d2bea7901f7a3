"""Find image files, decode them, and make thumbnails."""
