"""The operations that an agent may call, with flat arguments and short answers."""
