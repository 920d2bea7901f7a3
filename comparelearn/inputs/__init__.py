"""Read what users give: image files, and tables of labels."""
