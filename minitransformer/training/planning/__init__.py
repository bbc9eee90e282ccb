"""What comes before the first step: the config and data, the folder, and the estimates."""
