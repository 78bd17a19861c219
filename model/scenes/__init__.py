"""The scene model: which objects share a scene, and judgments about those that are hidden."""
