"""The services that send participants to a study and take them back."""
