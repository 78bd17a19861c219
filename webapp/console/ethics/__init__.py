"""The page for an ethics board."""
