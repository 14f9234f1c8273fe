"""Runtimes carry the messages between a server and its clients."""
