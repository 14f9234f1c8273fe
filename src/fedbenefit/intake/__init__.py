"""From a user's files or DataFrame to the clients' rows, and to a study that describes them."""
