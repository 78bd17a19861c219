"""Whether a result can be trusted: frozen plans, fair comparison and the robustness audit."""
