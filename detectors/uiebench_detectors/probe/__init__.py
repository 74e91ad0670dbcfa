"""`probe`: a small head on a frozen encoder, whose features every fold and seed share."""
