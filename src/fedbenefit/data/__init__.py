"""From sources to encoded clients: download, extract, bias, split, encode."""
