"""The gardenpath command."""
