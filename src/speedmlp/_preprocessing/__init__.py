"""Column statistics, winsorization and scaling of X and y."""
