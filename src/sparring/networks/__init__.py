"""Networks: encoders, trunks and heads, and the models that give their outputs a meaning."""
