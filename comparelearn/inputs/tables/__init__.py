"""Read label files, labelled folders and Hub data sets into one `Table`."""
