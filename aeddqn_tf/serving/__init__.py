"""The SavedModel: its graph, writing it and loading it."""
