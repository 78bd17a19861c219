"""The seven effects of the disease network, and which samplers show them."""
