"""The sampling model of probability judgment: arrays in, arrays out."""
