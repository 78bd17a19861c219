"""Data that leave the database: exports, backups and erasure."""
