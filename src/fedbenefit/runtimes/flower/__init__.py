"""The Flower runtime. Only `link` and the two apps import flwr."""
