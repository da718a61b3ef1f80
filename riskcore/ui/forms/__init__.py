"""Each page's controls, and the study files that fill them."""
