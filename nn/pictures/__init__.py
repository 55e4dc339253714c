"""Looking inside a network: one case as numbers or as a diagram, and gradients by part."""
