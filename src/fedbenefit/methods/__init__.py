"""One file a method. `registry` finds them by name."""
