"""Models of judgments about events, such as `cold and not rainy`."""
