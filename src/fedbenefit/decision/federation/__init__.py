"""The federation's model, fitted from sums over each contributor's rows."""
