"""One module a format. Libraries decode the pixels; these carry the metadata around them."""
