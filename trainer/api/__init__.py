"""The public layer. Only here does a stage's type get methods that reach a later stage."""
