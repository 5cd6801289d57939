"""Every user action, once. Front ends call these and hold no logic."""
