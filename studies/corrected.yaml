# The authors' rows and split, used as the paper's text describes.
name: corrected
source: release
