"""Published and widely copied experiments, rebuilt from the package's layers."""
